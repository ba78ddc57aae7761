import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Tokenizer } from '../core/content';
import { LIMITS } from '../core/limits';
import type { Dataset, FileSpec } from '../core/rows';
import { keyOf, randomFrom, shuffle } from '../util/random';
import { describe, describeSkipped, type RowSelection } from './describe';
import { RowProblems } from './problems';
import { findReusable } from './reuse';
import { type Scan, scanFile } from './scan';
import { findConversations, orderByTime, SessionList, takeRows } from './sessions';
import { Spool } from './spool';
import { hashFile } from './text-file';
import { limitInput } from './too-long';
import { TurnTable } from './turn-table';
import { type Replay, writeSessions } from './write-sessions';

/** Sorts by time, then applies `too_long`, `rows` and `shuffle`, in that order. */
function arrange(
  spec: FileSpec,
  scan: Scan,
  turns: TurnTable,
  problems: RowProblems,
  tokenizer?: Tokenizer,
): [Replay, RowSelection] {
  let order = orderByTime(turns, scan);
  const conversationOf = findConversations(order, turns, scan);
  let cut = 0;
  if (spec.maxInput !== undefined) {
    const limited = limitInput(new SessionList(order, conversationOf), { spec, scan, turns, problems, tokenizer });
    order = order.filter((turn) => !limited.dropped[turn]);
    scan.skipped.count('requests over max_input', turns.length - order.length);
    cut = limited.cut;
  }

  const [kept, available] = takeRows(order, turns, spec.rows);
  const { from = 0, count } = spec.rows ?? {};
  if (available < from + (count ?? 1)) {
    const shortfall =
      available === 0 ? 'no rows are left' : `rows needs ${from + (count ?? 1)} rows, but there are ${available}`;
    const skipped = scan.skipped.size > 0 ? ` (skipped ${describeSkipped(scan.skipped)})` : '';
    problems.stop(undefined, shortfall + skipped);
  }

  const sessions = new SessionList(kept, conversationOf);
  const endless = sessions.firsts.find((first) => sessions.turnsFrom(first).length > LIMITS.turns);
  if (endless !== undefined) {
    problems.stop(scan.lines[turns.row.get(endless)], `this row's session is over the limit of ${LIMITS.turns} turns`);
  }
  const { shuffleSeed } = spec;
  if (shuffleSeed !== undefined) shuffle(sessions.firsts, randomFrom(keyOf('shuffle', shuffleSeed)));
  const times = shuffleSeed === undefined ? scan.times : null;
  const recorded = (turn = 0): number => times?.[turns.row.get(turn)] as number;
  const timeOf = times && ((turn: number): number => recorded(turn) - recorded(kept[0]));
  const replayOrder = (): Iterable<number> =>
    times ? kept : [...sessions.firsts].flatMap((first) => sessions.turnsFrom(first));
  const hasBlocks = kept.some((turn) => turns.kind(turn) === 'blocks');
  return [
    { sessions, requests: kept.length, timeOf, reusable: findReusable(hasBlocks ? replayOrder() : [], turns) },
    { rows: count ?? available - from, available, spanMs: timeOf?.(kept.at(-1) as number) ?? null, cut },
  ];
}

/** Checks a file and writes its sessions to a spool in `spoolDirectory`, which the caller removes. */
export async function indexFile(spec: FileSpec, spoolDirectory: string, tokenizer?: Tokenizer): Promise<Dataset> {
  const problems = new RowProblems(spec.path);
  const name = join(spoolDirectory, randomUUID());
  const scratch = new Spool(`${name}.turns`);
  const spool = new Spool(`${name}.sessions`);
  try {
    const turns = new TurnTable(scratch);
    const scan = await scanFile(spec, turns, problems, tokenizer);
    const [replay, selection] = arrange(spec, scan, turns, problems, tokenizer);
    const written = writeSessions(replay, turns, spool);
    return {
      path: spec.path,
      format: scan.format,
      sha256: await hashFile(problems),
      sessions: replay.sessions.firsts.length,
      requests: replay.requests,
      ...written.index,
      description: describe(scan, selection, replay, written),
    };
  } finally {
    spool.close();
    scratch.close();
    rmSync(scratch.path);
  }
}
