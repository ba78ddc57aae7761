import { type Bounds, boundsAround, type LeftOut } from '../core/bounds';
import type { DistributionName } from '../core/check';
import type { RequestRef } from '../core/summary';
import { sumOf } from '../util/arithmetic';
import { roundMs } from '../util/units';
import type { CutOff } from './cut-off';
import type { Slice } from './slice';
import { type Ranked, statistic } from './statistics';

// A distribution is made from the replies that ended well and could be timed. This works out what the others would
// do to it: those whose value is known, or known to be bad, join it, and the rest set how far off it could be.

type Maybe = number | null;

/** What a request that was cut off says of one distribution. */
interface Censoring {
  /** Its own value, if it got that far. */
  known?(cutOff: CutOff): Maybe;
  /** Its value so far, which could still have moved either way. */
  soFar?(cutOff: CutOff): Maybe;
  /** A value that it had reached, and that could only have grown. */
  reached?(cutOff: CutOff): Maybe;
  /** Whether only streamed replies have the metric. */
  streamed?: boolean;
  /** Where the value of an unanswered request could lie. */
  unanswered: 'above' | 'below' | 'anywhere' | 'unaffected';
}

const age = ({ sent, ageMs }: CutOff): Maybe => (sent ? ageMs : null);
const ageFromDue = ({ queuedMs, ageMs }: CutOff): Maybe => roundMs(queuedMs + ageMs);

const CENSORING: Record<DistributionName, Censoring> = {
  ttft: { known: ({ ttftMs }) => ttftMs, reached: age, streamed: true, unanswered: 'above' },
  time_to_answer: { known: ({ answerMs }) => answerMs, reached: age, streamed: true, unanswered: 'above' },
  ttft_from_due: {
    known: ({ ttftMs, queuedMs }) => (ttftMs === null ? null : roundMs(queuedMs + ttftMs)),
    reached: ageFromDue,
    streamed: true,
    unanswered: 'above',
  },
  tpot: { soFar: ({ tpotMs }) => tpotMs, streamed: true, unanswered: 'above' },
  decode_tps: { soFar: ({ tpotMs }) => (tpotMs ? 1000 / tpotMs : null), streamed: true, unanswered: 'below' },
  itl: {
    reached: ({ ttftMs, silenceMs }) => (ttftMs === null ? null : silenceMs),
    streamed: true,
    unanswered: 'above',
  },
  e2e: { reached: age, unanswered: 'above' },
  e2e_from_due: { reached: ageFromDue, unanswered: 'above' },
  e2e_tps: { unanswered: 'below' },
  wait: { known: ({ sent, waitMs }) => (sent ? waitMs : null), reached: ({ waitMs }) => waitMs, unanswered: 'above' },
  lag: { unanswered: 'unaffected' },
  model_load: { unanswered: 'above' },
  input_tokens: { unanswered: 'anywhere' },
  output_tokens: { unanswered: 'anywhere' },
  cached_tokens: { unanswered: 'anywhere' },
};

/** Stands for "without limit", in arithmetic where Infinity would give NaN. */
const ENDLESS = 1e100;

/** Samples to add to a distribution: some by value, and others as so many at its very bottom or top. */
interface Extra {
  values: number[];
  atZero: number;
  endless: number;
  /** So many more, that are each at most `ms`. */
  capped?: { count: number; ms: number };
}

function padded(samples: Ranked, { atZero, endless, capped }: Extra): Ranked {
  const { n, sum, squares, at } = samples;
  const [cappedCount, top] = capped ? [capped.count, Math.max(capped.ms, n > 0 ? at(n - 1) : 0)] : [0, 0];
  const all = n + atZero + cappedCount + endless;
  const total = sum + cappedCount * top + endless * ENDLESS;
  const sumOfSquares = squares + (n > 0 ? sum ** 2 / n : 0) + cappedCount * top ** 2 + endless * ENDLESS ** 2;
  return {
    n: all,
    sum: total,
    squares: Math.max(0, sumOfSquares - total ** 2 / all),
    at: (rank) => {
      if (rank < atZero + n) return rank < atZero ? 0 : at(rank - atZero);
      return rank < atZero + n + cappedCount ? top : ENDLESS;
    },
  };
}

export interface DistributionReading {
  /** The samples that the value is made from. Valid until the slice is asked for others. */
  samples(): Ranked;
  bounds: Bounds;
  /** The requests that were cut off when they were already too slow. */
  overdue: RequestRef[];
}

/** `isBad` tells a value that counts against the server. */
export function readDistribution(
  metric: DistributionName,
  stat: string,
  slice: Slice,
  isBad: (value: number) => boolean,
): DistributionReading {
  const rule = CENSORING[metric];
  const leftOut: LeftOut = {};
  const count = (cause: keyof LeftOut, more: number): void => {
    if (more > 0) leftOut[cause] = more + (leftOut[cause] ?? 0);
  };
  const overdue: RequestRef[] = [];
  const seen: number[] = [];
  const settled: number[] = [];
  // Requests that outlasted every first token hide only their own, unless the server is known to leave requests waiting.
  const doubtsOutlasted = ['ttft', 'ttft_from_due', 'time_to_answer'].includes(metric) || slice.unanswered() > 0;
  for (const cutOff of rule.unanswered === 'unaffected' ? [] : slice.cutOffs()) {
    if (rule.streamed && !cutOff.streamed) continue;
    const known = rule.known?.(cutOff) ?? null;
    const own = known ?? rule.soFar?.(cutOff) ?? null;
    const value = own ?? rule.reached?.(cutOff) ?? null;
    const bad = value !== null && isBad(value);
    const { trial, session, turn, status } = cutOff;
    // The gaps that a stream had completed are kept by its cell.
    const worst = metric === 'itl' && cutOff.longestGapMs > (value ?? Infinity) ? cutOff.longestGapMs : value;
    if (worst !== null && isBad(worst)) overdue.push({ trial, session, turn, status, value: worst });
    if (value !== null && (bad || own !== null)) seen.push(value);
    if (known === null && cutOff.unanswered) count('unanswered', 1);
    else if (known === null && status === 'timeout') count('timed_out', 1);
    else if (known === null && cutOff.outlasted && doubtsOutlasted) count('outlasted', 1);
    else if (value !== null && (bad || own !== null)) settled.push(value);
  }
  if (rule.unanswered !== 'unaffected') count('unanswered', slice.skippedAtCap());
  if (rule.streamed) count('no_output', slice.tally('noOutput'));
  if (metric === 'time_to_answer') count('no_answer', slice.tally('noAnswer'));

  // Adding only the slow ones would count against the server, so those that are known to be quick join them.
  const joins = overdue.length > 0 && stat !== 'n';
  const joined = joins ? seen : [];
  const samples = (): Ranked => slice.ranked(metric, joined, joins);
  const value = statistic(samples(), stat);
  // A request stands for as many gaps as a timed reply has.
  const timed = metric === 'itl' ? slice.tally('withGaps') : 0;
  const weight = timed > 0 ? Math.max(1, Math.round(slice.ranked(metric).n / timed)) : 1;
  const open = weight * sumOf(Object.values(leftOut), (requests) => requests);
  const [raises, lowers] = [rule.unanswered !== 'below', rule.unanswered !== 'above'];
  const low: Extra = { values: lowers ? settled : joined, atZero: lowers ? open : 0, endless: 0 };
  const high: Extra = { values: raises ? settled : joined, atZero: 0, endless: raises ? open : 0 };

  if (metric === 'tpot' || metric === 'decode_tps') {
    const atMost = slice.tpotBounds();
    count('untimed', atMost.length);
    if (metric === 'tpot') [low.atZero, high.values] = [atMost.length, [...high.values, ...atMost]];
    else [low.values, high.endless] = [[...low.values, ...atMost.map((ms) => 1000 / ms)], atMost.length];
  } else if (metric === 'itl') {
    const untimed = slice.tally('withoutGaps');
    count('untimed', untimed);
    low.atZero = weight * untimed;
    // No gap is longer than its reply. But with no gap measured at all, that alone is not to pass a check.
    if (timed > 0) high.capped = { count: weight * untimed, ms: slice.longestUntimedMs() };
    else high.endless += untimed;
  }
  const ends = Object.keys(leftOut).length === 0 ? [] : [low, high];
  const values = ends.map((extra) => {
    const end = statistic(padded(slice.ranked(metric, extra.values, joins), extra), stat);
    return end !== null && end > Math.sqrt(ENDLESS) ? Infinity : end;
  });
  return { samples, bounds: boundsAround(value, values, leftOut), overdue: stat === 'n' ? [] : overdue };
}
