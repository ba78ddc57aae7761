// Puts load on a model of an engine in virtual time, and has the runner's own code sum up and judge what it recorded.
import TinyQueue from 'tinyqueue';
import { parsePrometheus } from '../../src/servers/prometheus';
import { resolveConfig } from '../../src/simulator/config';
import { TokenContext } from '../../src/simulator/model/context';
import { Generation } from '../../src/simulator/model/job';
import { Scheduler } from '../../src/simulator/model/scheduler';
import { vllmMetrics } from '../../src/simulator/routes/metrics';
import { keyOf, randomFrom } from '../../src/util/random';
import { IDLE, summariserOf } from '../wire/virtual-summary';
import { StepEngine } from './step-engine';

const MODELS = { simulator: Scheduler, steps: StepEngine };
const SCRAPE_MS = 1000;
const rounded = (ms) => Math.round(ms * 1000) / 1000;

function scrape(config, scheduler) {
  let text = '';
  const response = { writeHead: () => response, end: (body) => (text = body) };
  vllmMetrics(config, [{ step() {}, scheduler }])({ response });
  return parsePrometheus(text);
}

/** The same for every server that meets this trial. */
function requestsOf({ seed, requests, input, output, spread, prefix }, trial) {
  const random = randomFrom(keyOf('requests', seed, trial));
  const around = (mean) => Math.max(2, Math.round(mean * (1 + spread * (2 * random() - 1))));
  return Array.from({ length: requests }, () => ({
    own: around(input - prefix),
    output: around(output),
    gap: -Math.log(1 - random()),
  }));
}

/** `server` has the simulator's settings, and `delay` for a proxy, `replies` to lengthen them and `errors` for a share of 500s. */
function runTrial(
  load,
  { model, delay = 0, replies = 1, errors = 0, scraped, pause, freeze, ...settings },
  side,
  trial,
) {
  const config = resolveConfig(settings);
  const noise = randomFrom(keyOf('noise', load.seed, side, trial));
  const engine = new MODELS[model](config, noise);
  // While the engine is frozen, it takes requests in and works on none.
  const schedule = engine.schedule?.bind(engine);
  const thawed = (ms) => (freeze && ms >= freeze.at && ms < freeze.at + freeze.ms ? ms + freeze.ms : ms);
  if (schedule) engine.schedule = (job, ms) => schedule(job, thawed(engine.now + ms) - engine.now);
  else engine.delay = thawed;
  const requests = requestsOf(load, trial);
  const events = new TinyQueue([], (a, b) => a.at - b.at);
  const [records, scrapes, open] = [[], [], new Map()];
  let [sent, lastSentMs, nowMs] = [0, 0, 0];
  // A frame waits for the server's timer and for the runner's read, and now and then for a busy machine.
  const heardAt = (ms) => {
    const late = ms + 0.3 + noise() * (noise() < 0.01 ? 8 : 1);
    return pause && late >= pause.at && late < pause.at + pause.ms ? pause.at + pause.ms : late;
  };
  const end = (record, atMs) => {
    records.push({ ...record, e2e_ms: rounded(atMs - record.sent_ms) });
    if (load.users) events.push({ at: atMs, run: send });
  };
  function send(atMs) {
    if (sent >= requests.length) return;
    const session = sent++;
    const { own, output } = requests[session];
    lastSentMs = atMs;
    const sent_ms = rounded(atMs);
    const record = {
      trial,
      measured: true,
      session,
      turn: 0,
      workload: 'chat',
      url: 'u',
      attempts: 1,
      due_ms: sent_ms,
      sent_ms,
      wait_ms: 0,
      lag_ms: 0,
    };
    if (noise() < errors)
      return end({ ...record, status: 'http_error', error: 'HTTP 500: Simulated failure.' }, atMs + 2);
    const tokens = new Int32Array(load.prefix + own).fill(session + 1, load.prefix);
    const job = new Generation(new TokenContext(config.page_size).append(tokens), Math.round(output * replies), 'stop');
    open.set(job, { record, frames: [] });
    events.push({ at: atMs + 0.5 + delay * (0.9 + 0.2 * noise()), run: (ms) => engine.submit(job, ms) });
  }
  const receive = (job, atMs) => {
    const { record, frames } = open.get(job);
    frames.push(Math.max(heardAt(atMs), frames.at(-1) ?? 0));
    if (!job.ended) return;
    open.delete(job);
    const counts = {
      input_tokens: job.promptTokens,
      output_tokens: frames.length,
      cached_tokens: job.cachedTokens,
      token_source: 'server',
    };
    const times = {
      ttft_ms: rounded(frames[0] - record.sent_ms),
      tpot_ms: rounded((frames.at(-1) - frames[0]) / (frames.length - 1)),
      itl_ms: frames.slice(1).map((ms, before) => rounded(ms - frames[before])),
    };
    end(
      {
        ...record,
        ...counts,
        ...times,
        status: 'ok',
        planned_input_tokens: job.promptTokens,
        planned_cached_tokens: load.prefix,
      },
      frames.at(-1),
    );
  };
  const look = (at_ms) => scraped && scrapes.push({ url: 'u', at_ms, values: scrape(config, engine) });
  let dueMs = 0;
  for (const { gap } of load.users ? requests.slice(0, load.users) : requests) {
    events.push({ at: dueMs, run: send });
    dueMs += load.users ? 0.2 : (1000 * gap) / load.rate;
  }
  look(-1);
  for (let scrapeMs = SCRAPE_MS; events.length > 0 || open.size > 0; ) {
    nowMs = Math.min(events.peek()?.at ?? Infinity, engine.nextDue);
    for (; scrapeMs < nowMs; scrapeMs += SCRAPE_MS) look(scrapeMs);
    if (nowMs === engine.nextDue) for (const job of engine.advance(nowMs)) receive(job, nowMs);
    else events.pop().run(nowMs);
  }
  look(nowMs + 20);
  const state = {
    name: 'main',
    engine: 'vllm',
    version: null,
    settings: {},
    kv_tokens: load.tellsKv ? Math.min(config.kv_tokens, 2e6) : undefined,
  };
  const offered = { rate: load.rate ?? null, concurrency: load.users ?? null };
  return {
    start: {
      phase: 'chat',
      params: {},
      point: 0,
      trial,
      probe: null,
      measured: true,
      model: null,
      simulated: true,
      traffic: `${trial}`,
      open_loop: !load.users,
      offered,
      servers: [state],
      warnings: [],
    },
    end: {
      outcome: 'complete',
      sending_ms: lastSentMs + 1,
      length_ms: nowMs,
      skipped_arrivals: 0,
      client: IDLE,
      warnings: [],
    },
    requests: records,
    metrics: scrapes,
  };
}

/** The summary of a run of `trials` trials. `side` varies the noise, and `baseline` is an earlier summary. */
export function summaryOf(load, server, { assertions = [], slo, trials = 3, side = 'old', baseline = null } = {}) {
  const document = {
    version: 1,
    slo,
    baseline: baseline ? 'old' : undefined,
    servers: { main: { protocol: 'openai-chat', url: 'http://127.0.0.1:1', metrics: true } },
    workloads: { chat: { input: 8, output: 8 } },
    phases: [{ run: 'chat', requests: 1, repeat: trials, assertions }],
  };
  const { summariser } = summariserOf(document, (log, trial) => trial[log], { baseline });
  const all = Array.from({ length: trials }, (_, trial) => runTrial(load, server, side, trial));
  return summariser.summary(all);
}
