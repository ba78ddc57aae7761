import { DEFAULT_LOAD, DEFAULT_WORKLOAD } from '../core/defaults';
import { exactly, largest } from '../core/distribution';
import { RunError } from '../core/errors';
import { asCount } from '../core/json';
import type { Part, Workload } from '../core/plan';
import type { RequestRecord } from '../core/record';
import type { Job } from '../engine/job';
import { protocolOf } from '../protocols/table';
import { WHOLE } from '../schedule/levels';
import { explain } from '../servers/advice';
import type { Facts, Known } from '../servers/known';
import { originIn } from '../threads/messages';
import type { Machine } from './machine';
import type { Materials } from './materials';
import { sendingTo } from './order';
import type { Prepared } from './prepare';
import { runUnder } from './team';

const TINY_TOKENS = 8;
const MOST_RETRIES = 3;

/** The longest prompt that a workload can send, and the output that follows it. */
function longestContext(part: Part, materials: Materials): { input: number; output: number } {
  const { workload, server } = part;
  const { dataset, prompts, system } = materials.stock(part);
  const outputOf = (own = 0): number =>
    protocolOf(server).framing ? Math.min(own || largest(workload.output), workload.maxOutput) : 0;
  const shared = (system?.tokens ?? 0) + (workload.prefix ? largest(workload.prefix.tokens) : 0);
  let [first, output] = [0, outputOf()];
  if (workload.source.kind === 'generated') first = largest(workload.source.input);
  for (const { tokens } of prompts ?? []) first = Math.max(first, tokens);
  for (const [row, input] of dataset?.longestInput.entries() ?? []) {
    const own = outputOf(dataset?.longestOutput[row]);
    if (row === 0 || input + own > first + output) [first, output] = [input, own];
  }
  const later = (largest(workload.turns) - 1) * (output + (workload.followup ? largest(workload.followup) : first));
  return { input: shared + first + later, output };
}

/** Refuses, before any load, what the server has said that it cannot serve. */
export function checkFit(part: Part, known: Known, materials: Materials): void {
  const { workload, server } = part;
  const { input, output } = longestContext(part, materials);
  const limit = known.contextLimit(workload.model) ?? Infinity;
  const inputLimit = asCount(known.settings.max_req_input_len) ?? Infinity;
  const whose = `the workload "${workload.name}"`;
  if (input + output > limit || input > inputLimit) {
    const room = input > inputLimit ? `takes prompts of up to ${inputLimit}` : `has a context of ${limit}`;
    const remedy =
      workload.source.kind === 'file'
        ? 'Set "max_input" with "too_long: skip" or "cut", and "max_output"'
        : 'Shorten "input", "output" or "turns" (give a distribution a "max")';
    throw new RunError(
      `The longest request of ${whose} needs ${input + output} tokens (${input} in, ${output} out), and the server "${server.name}" ${room}.\n${remedy}, or start the server with a longer context.`,
    );
  }
  if (workload.history !== 'full' && known.isRouter)
    throw new RunError(
      `The server "${server.name}" is a router, which keeps no sessions for ${whose}.\nSend to an engine itself, or use "history: full".`,
    );
  const { settings } = known;
  if (workload.history === 'streaming-session' && 'dp_size' in settings && settings.enable_streaming_session !== true) {
    throw new RunError(
      `The server "${server.name}" has no streaming sessions, which ${whose} needs.\nStart SGLang with --enable-streaming-session.`,
    );
  }
  if (workload.history !== 'full' && Number(settings.dp_size) > 1 && !server.sticky) {
    throw new RunError(
      `The server "${server.name}" keeps a session's history on one of its ${settings.dp_size} ranks, and ${whose} does not stay on one.\nSet "dp_routing: sticky".`,
    );
  }
}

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
