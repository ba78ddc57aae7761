// Records replies of real engines into test/wire/recorded. A file's first line has what was asked and the engine's own
// figures. Each further line is one read: its time from the send, and its text.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { startLlamaServer } from './llama-server';
import { startBufferingNginx, startNginx } from './nginx';
import { startVllm } from './vllm';
import { calling, saying, specials, thinking, WITH_PARSERS, words } from './vllm/replies';

const FOLDER = join(import.meta.dirname, '../wire/recorded');
const CHAT = { path: '/v1/chat/completions', protocol: 'openai-chat', messages: [{ role: 'user', content: 'Hello' }] };
const COMPLETIONS = { path: '/v1/completions', protocol: 'openai-completions', prompt: 'Hello' };
const round = (ms) => Number(ms.toFixed(3));

async function listen(url, { path, protocol, ...prompt }, fields) {
  const sentAt = performance.now();
  const call = request(url + path, { method: 'POST', headers: { 'content-type': 'application/json' } });
  const [response] = await once(call.end(JSON.stringify({ ...prompt, stream: true, ...fields })), 'response');
  const headersMs = round(performance.now() - sentAt);
  const reads = [];
  response.setEncoding('utf8').on('data', (text) => reads.push([round(performance.now() - sentAt), text]));
  await once(response, 'end');
  if (response.statusCode !== 200) throw new Error(`HTTP ${response.statusCode}: ${reads}`);
  return { protocol, choices: fields.n, headersMs, reads };
}

function save(name, { reads, ...about }, truth) {
  const lines = [{ ...about, truth }, ...reads].map((line) => `${JSON.stringify(line)}\n`);
  writeFileSync(join(FOLDER, `${name}.jsonl`), lines.join(''));
}

/** Returns a function that gives a series' increase since now. */
async function watch(url) {
  const read = async (name, text?) => {
    const lines = (text ?? (await (await fetch(`${url}/metrics`)).text())).split('\n');
    const line = lines.find((each) => each.split(/[{ ]/)[0] === name);
    return Number(line.split(' ').pop());
  };
  const before = await (await fetch(`${url}/metrics`)).text();
  return async (name) => (await read(name)) - (await read(name, before));
}

async function recordVllm() {
  const vllm = await startVllm(WITH_PARSERS);
  const record = async (name, fields, { counts = true, url = vllm.url } = {}) => {
    const increase = await watch(vllm.url);
    const stream_options = { include_usage: true, continuous_usage_stats: counts };
    const heard = await listen(url, CHAT, { stream_options, ...fields });
    const meanMs = async (series) =>
      round((1000 * (await increase(`${series}_sum`))) / (await increase(`${series}_count`)));
    save(name, heard, {
      // vLLM's counter has the prompt once for each choice.
      input_tokens: (await increase('vllm:prompt_tokens_total')) / (fields.n ?? 1),
      output_tokens: await increase('vllm:generation_tokens_total'),
      ttft_ms: await meanMs('vllm:time_to_first_token_seconds'),
      tpot_ms: await meanMs('vllm:inter_token_latency_seconds'),
    });
  };
  const through = async (starting, name, fields) => {
    const nginx = await starting;
    await record(name, fields, { url: nginx.url }).finally(nginx.stop);
  };
  try {
    // The first request compiles the chat template.
    await listen(vllm.url, CHAT, calling());
    const replies = {
      text: saying(words(20)),
      reasoning: thinking(10, 8),
      'tool-call': calling(1),
      specials: saying(specials(2) + words(10) + specials(8)),
      // vLLM holds back as much text as could be the start of a stop string.
      'stop-string': { ...saying(words(20)), stop: ['hello world!'] },
      'two-choices': { ...saying(words(15)), n: 2 },
    };
    for (const [name, fields] of Object.entries(replies)) {
      await record(`vllm-${name}`, fields);
      await record(`vllm-${name}-no-counts`, fields, { counts: false });
    }
    await through(startNginx(vllm.url), 'nginx-reasoning', replies.reasoning);
    await through(startBufferingNginx(vllm.url, '4k'), 'nginx-4k', saying(words(30)));
    await through(startBufferingNginx(vllm.url, '64k'), 'nginx-64k', replies.text);
  } finally {
    await vllm.stop();
  }
}

async function recordLlama() {
  const llama = await startLlamaServer();
  // Only a long context makes the tiny model slow enough to time.
  const content = words(12_000);
  const chat = { ...CHAT, messages: [{ role: 'user', content }] };
  const record = async (name, route, fields = {}) => {
    const increase = await watch(llama.url);
    const asked = {
      max_tokens: 24,
      ignore_eos: true,
      timings_per_token: true,
      stream_options: { include_usage: true },
    };
    const heard = await listen(llama.url, route, { ...asked, ...fields });
    const frames = heard.reads
      .flatMap(([, text]) => text.match(/(?<=^data: )\{.*/gm) ?? [])
      .map((text) => JSON.parse(text));
    const { timings } = frames.findLast(({ choices, timings }) => timings && choices[0]?.index === 0);
    save(name, heard, {
      input_tokens: timings.cache_n + timings.prompt_n,
      output_tokens: await increase('llamacpp:tokens_predicted_total'),
      // Its clock starts at the first token.
      tpot_ms: round(timings.predicted_ms / (timings.predicted_n - 1)),
    });
  };
  try {
    await record('llama-chat', chat);
    await record('llama-completions', { ...COMPLETIONS, prompt: content });
    await record('llama-two-choices', chat, { n: 2, max_tokens: 16 });
  } finally {
    await llama.stop();
  }
}

await recordVllm();
await recordLlama();
