import { DEFAULT_LOAD, DEFAULT_WORKLOAD } from '../core/defaults';
import { exactly } from '../core/distribution';
import { RunError } from '../core/errors';
import type { Part, Workload } from '../core/plan';
import type { RequestRecord } from '../core/record';
import type { Job } from '../engine/job';
import { WHOLE } from '../schedule/levels';
import { explain } from '../servers/advice';
import type { Facts } from '../servers/known';
import { originIn } from '../threads/messages';
import type { Machine } from './machine';
import { sendingTo } from './order';
import type { Prepared } from './prepare';
import { runUnder } from './team';

const TINY_TOKENS = 8;
const MOST_RETRIES = 3;

/** One tiny request to each URL, through the same loop as any other. It is not recorded. */
export async function sendTiny(
  prepared: Prepared,
  machine: Machine,
  part: Part,
  facts: Facts,
  run: { salt: string; signal: AbortSignal; models: string[] },
): Promise<void> {
  const { name, send, model, lora, temperature, body } = part.workload;
  const source = { kind: 'generated', input: exactly(TINY_TOKENS) } as const;
  const { min_tokens, max_tokens, max_completion_tokens, ...lengthless } = body;
  const workload: Workload = {
    ...DEFAULT_WORKLOAD,
    name,
    source,
    output: exactly(1),
    send,
    model,
    lora,
    temperature,
    body: lengthless,
  };
  const { supplies, targets } = sendingTo(prepared, part, { facts, used: { front: 0, back: 0 } });
  const { retries } = part.server;
  const server = { ...part.server, retries: retries && { ...retries, count: Math.min(retries.count, MOST_RETRIES) } };
  const urls = facts.ranks.length;
  const job: Job = {
    labels: { phase: 'preflight', params: {}, trial: 0, measured: false },
    purpose: 'warmup',
    load: { ...DEFAULT_LOAD, sessions: urls, concurrency: urls },
    supplies: supplies.map(({ pool, used, ranks, ignoreEos }) => ({
      workload,
      weight: 1,
      pool,
      used,
      ranks,
      ignoreEos,
      counted: false,
    })),
    targets: targets.map((target) => ({ ...target, server })),
    seeds: { seed: 0, salt: run.salt, trial: 0, text: 'preflight' },
    save: [],
    secrets: prepared.plan.secrets,
    conversations: false,
    shard: WHOLE,
  };
  const lines: string[] = [];
  const engagement = await machine.engageJobs([job], {
    lines: (_log, text) => lines.push(...text.trimEnd().split('\n')),
    pulse: () => {},
  });
  await runUnder(run.signal, engagement, originIn(0));
  run.signal.throwIfAborted();
  const records: RequestRecord[] = lines.map((line) => JSON.parse(line));
  // A reply of the wrong length is for the trial to report: the server is there, and speaks the protocol.
  const failed = records.find(({ status }) => status !== 'ok' && status !== 'mismatch');
  if (!failed) return;
  const garbled = failed.status === 'malformed' || failed.status === 'truncated';
  const { url, error, status, http_status: httpStatus } = failed;
  const trouble = { url, message: error ?? status, httpStatus, garbled, models: run.models };
  throw new RunError(explain(`The server "${server.name}" did not serve a first ${server.protocol} request`, trouble));
}
