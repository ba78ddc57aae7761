import { largest } from '../core/distribution';
import { RunError } from '../core/errors';
import { asCount } from '../core/json';
import type { Part } from '../core/plan';
import { protocolOf } from '../protocols/table';
import type { Known } from '../servers/known';
import type { Materials } from './materials';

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
