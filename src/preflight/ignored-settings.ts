import type { Part } from '../core/plan';
import type { Warning } from '../core/summary';
import { protocolOf } from '../protocols/table';
import { nameModels } from '../servers/advice';
import type { ServerFacts, ServerInfo } from '../servers/server-info';
import { type SendPreflight, wasServed } from './request';

// What a plan asks for, and a server accepts without doing it.

/** Versions of vLLM before 0.11.1. */
const VLLM_WITHOUT_RANK_HEADER = /^v?0\.(\d\.|10\.|11\.0\b)/;

function ignored({ server }: Part, text: string): Warning {
  return { code: 'ignored_setting', message: `The server "${server.name}" ${text}` };
}

/** Those that follow from the engine. */
export function ignoredSettings(part: Part, info: ServerInfo): Warning[] {
  const { server, workload } = part;
  const { engine, models, isRouter } = info;
  const protocol = protocolOf(server);
  const generates = protocol.framing !== null;
  const isOllamaV1 = engine === 'ollama' && !protocol.engine;
  const model = workload.model ?? server.model;
  const servesAnyModel = (engine === 'llama.cpp' || engine === 'sglang') && !isRouter && models.length > 0;
  // SGLang takes `base:adapter`.
  const isListed = model === undefined || models.some((id) => model === id || model.startsWith(`${id}:`));
  const ollamaKey = ['options', 'keep_alive'].find((key) => key in server.body || key in workload.body);
  const rules: [boolean, string][] = [
    [
      engine === 'llama.cpp' && !isRouter && workload.lora !== undefined,
      'ignores "lora", since llama.cpp chooses no adapter by name. Use "body: { lora: [{ id: 0, scale: 1 }] }".',
    ],
    [
      servesAnyModel && !isListed && !server.simulate,
      `ignores the name in "model": it has no "${model}", and answers with ${nameModels(models)}.`,
    ],
    [
      generates &&
        server.outputField !== 'max_tokens' &&
        (isOllamaV1 || (['vllm', 'sglang'].includes(engine ?? '') && !protocol.can.includes('messages'))),
      'ignores max_completion_tokens on this route, so "output" sets no limit. Leave "output_field" out.',
    ],
    [
      isOllamaV1 && generates && workload.ignoreEos === true,
      'ignores "ignore_eos", since Ollama cannot force the length of a reply.',
    ],
    [
      isOllamaV1 && ollamaKey !== undefined,
      `ignores "${ollamaKey}" in "body" on its /v1 routes. Use the protocol ollama-chat or ollama.`,
    ],
  ];
  return rules.filter(([applies]) => applies).map(([, text]) => ignored(part, text));
}

/** Whether requests name their rank in a header. A reply on these routes does not say which rank served it. */
export function usesRankHeader({ server }: Part, { ranks }: ServerFacts): boolean {
  const { can, engine } = protocolOf(server);
  return can.includes('ranks') && !engine && ranks.some((count) => count > 1);
}

/**
 * Asks for a rank that cannot exist: a server that reads the header refuses. Without preflight there is no `send`, and
 * only what is known of vLLM can tell.
 */
export async function ignoredRanks(
  part: Part,
  info: ServerInfo,
  facts: ServerFacts,
  send?: SendPreflight,
): Promise<Warning[]> {
  const isVllm = info.engine === 'vllm';
  // vLLM passes over a rank that is no number, and SGLang refuses one before it reaches a scheduler.
  const rankHeader = isVllm ? String(Math.max(...facts.ranks)) : 'none';
  const ignores = send
    ? (await send({ name: 'rank', rankHeader })).some(
        (record) => wasServed(record) && facts.ranks[record.session] !== 1,
      )
    : isVllm && (protocolOf(part.server).framing === null || VLLM_WITHOUT_RANK_HEADER.test(info.version ?? ''));
  const effect = part.server.sticky ? '"dp_routing: sticky" does nothing' : 'a prime may not reach every rank';
  const text = `ignores the rank that a request names on this route, so ${effect}. Give each rank a URL of its own, and list them in "url".`;
  return ignores ? [ignored(part, text)] : [];
}
