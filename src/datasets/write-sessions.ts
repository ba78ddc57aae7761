import type { Dataset, RowContent, RowSession, RowTurn } from '../core/rows';
import { keyOf } from '../util/random';
import { roundMs } from '../util/units';
import { SentAmounts } from './reuse';
import type { SessionList } from './sessions';
import type { Spool } from './spool';
import type { TurnTable } from './turn-table';

export interface Replay {
  sessions: SessionList;
  requests: number;
  /** Milliseconds from the earliest row, unless the file has no times or is shuffled. */
  timeOf: ((turn: number) => number) | null;
  reusable: Map<number, number>;
}

export interface Written {
  index: Pick<Dataset, 'kinds' | 'startsAt' | 'turns' | 'longestInput' | 'longestOutput' | 'spool'>;
  /** Each request's whole prompt, and its output (0 if not given). */
  inputs: Uint32Array;
  outputs: Uint32Array;
  repeats: number;
}

const sharedCounts = (length: number): Uint32Array => new Uint32Array(new SharedArrayBuffer(length * 4));
const sharedNumbers = (length: number): Float64Array => new Float64Array(new SharedArrayBuffer(length * 8));

/** Writes each session as the JSON that a worker reads back. */
export function writeSessions(
  { sessions, requests, timeOf, reusable }: Replay,
  turns: TurnTable,
  spool: Spool,
): Written {
  const count = sessions.firsts.length;
  const index = {
    startsAt: timeOf && sharedNumbers(count),
    turns: sharedCounts(count),
    longestInput: sharedCounts(count),
    longestOutput: sharedCounts(count),
    spool: { path: spool.path, offsets: sharedNumbers(count), lengths: sharedCounts(count) },
  };
  const [inputs, outputs] = [new Uint32Array(requests), new Uint32Array(requests)];
  const kinds = new Set<RowContent['kind']>();
  const openings = new SentAmounts();
  let request = 0;
  let repeats = 0;

  sessions.firsts.forEach((first, number) => {
    const session: RowSession = { system: undefined, turns: [] };
    let history = 0;
    for (const turn of sessions.turnsFrom(first)) {
      const { id, system, content } = turns.load(turn);
      const output = turns.output.get(turn);
      const written: RowTurn = {
        id,
        content: content.kind === 'blocks' ? { ...content, reusable: reusable.get(turn) ?? 0 } : content,
        input: turns.input.get(turn),
        output: output || undefined,
        at: timeOf ? roundMs(timeOf(turn)) : undefined,
      };
      const hasText = content.kind !== 'length' && content.kind !== 'blocks';
      if (turn === first && hasText && openings.raise(keyOf(system ?? '', JSON.stringify(content)), 1) > 0) {
        written.repeated = true;
        repeats++;
      }
      session.system ??= system;
      session.turns.push(written);
      kinds.add(content.kind);

      const context = turns.context(turn, history);
      history = context + output;
      inputs[request] = context;
      outputs[request++] = output;
      if (context >= (index.longestInput[number] as number)) {
        index.longestInput[number] = context;
        index.longestOutput[number] = output;
      }
    }
    if (index.startsAt) index.startsAt[number] = session.turns[0]?.at as number;
    index.turns[number] = session.turns.length;
    index.spool.offsets[number] = spool.size;
    index.spool.lengths[number] = spool.append(session);
  });
  spool.flush();
  return { index: { ...index, kinds: [...kinds] }, inputs, outputs, repeats };
}
