import type { Tokenizer } from '../core/content';
import type { FileSpec } from '../core/rows';
import type { RowProblems } from './problems';
import type { Scan } from './scan';
import type { SessionList } from './sessions';
import { countTokens, cutText } from './texts';
import type { TurnTable } from './turn-table';

interface Limiting {
  spec: FileSpec;
  scan: Scan;
  turns: TurnTable;
  problems: RowProblems;
  tokenizer?: Tokenizer;
}

/** Shortens a turn's own part of the prompt to `room` tokens. False if nothing of it is left. */
function cutTurn(turn: number, room: number, { turns, tokenizer }: Limiting): boolean {
  if (room <= 0) return false;
  const payload = turns.load(turn);
  const { content } = payload;
  let input = room;
  if (content.kind === 'blocks') content.ids.length = Math.ceil(room / content.blockTokens);
  if (content.kind === 'text') {
    content.text = cutText(content.text, room, turns.input.get(turn), tokenizer);
    input = Math.min(room, countTokens(content.text, tokenizer));
  }
  if (content.kind !== 'length') turns.store(turn, payload);
  turns.input.set(turn, input);
  return input > 0;
}

/** Applies `max_input` and `too_long`. Returns which turns are dropped, and how many were cut. */
export function limitInput(sessions: SessionList, limiting: Limiting): { dropped: Uint8Array; cut: number } {
  const { spec, scan, turns, problems } = limiting;
  const { maxInput = Number.POSITIVE_INFINITY, tooLong } = spec;
  const dropped = new Uint8Array(turns.length);
  let cut = 0;
  for (const first of sessions.firsts) {
    const session = sessions.turnsFrom(first);
    let history = 0;
    for (const [place, turn] of session.entries()) {
      const context = turns.context(turn, history);
      history = context + turns.output.get(turn);
      if (context <= maxInput) continue;

      const kind = turns.kind(turn);
      // Text builds on the turns before it, so the rest of its conversation is too long as well.
      const affected = kind === 'text' ? session.slice(tooLong === 'skip' ? 0 : place) : [turn];
      if (tooLong === 'refuse' || (tooLong === 'cut' && (kind === 'messages' || kind === 'body'))) {
        const subject = kind === 'text' && place > 0 ? `turn ${place + 1} with its history` : 'this prompt';
        const advice =
          tooLong === 'cut' ? 'Messages and bodies cannot be cut: use skip.' : 'Set too_long: skip or cut.';
        const message = `${subject} has ${context} tokens, over max_input (${maxInput}). ${advice}`;
        problems.add(scan.lines[turns.row.get(turn)], message);
      } else if (tooLong === 'cut' && cutTurn(turn, maxInput - context + turns.input.get(turn), limiting)) {
        affected.shift();
        cut++;
      }
      for (const gone of affected) dropped[gone] = 1;
      if (kind === 'text') break;
    }
  }
  problems.throwAny();
  return { dropped, cut };
}
