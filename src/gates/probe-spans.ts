import { LIMITS } from '../core/limits';
import type { ProbeRules, ProbeSpans, ProbeTiming, Search } from '../core/search';

// A probe starts on an idle server with no conversations under way, so at first its load is too light. With four turns
// and a pause of 20 s between them, only first turns arrive for 20 s, and the full load takes a minute to build up.
// So a probe settles first: it sends its load for as long as nearly any session takes, and only then measures.

/** How long replies take, from due to end. */
export interface ReplyTimes {
  meanMs: number;
  /** That nearly all are within. */
  tailMs: number;
}

export const LONGEST_SETTLE_MS = LIMITS.settleMinutes * 60_000;
export const INSTANT: ReplyTimes = { meanMs: 0, tailMs: 0 };

/** A probe's replies are not known until it has run, and are slower than those at a lower load. */
const HEADROOM = 1.5;
/** A probe has settled if what was left to build up fits in this share of its measured span. */
const TOLERATED_SHARE = 0.1;

/** The time that a load needs to build up. */
function buildUpMs({ session }: ProbeRules, { meanMs, tailMs }: ReplyTimes): number {
  return session.most_think_ms + (session.most_turns - 1) * meanMs + tailMs;
}

export function hasSettled(
  rules: ProbeRules,
  replies: ReplyTimes,
  { settleMs, measuredMs }: Pick<ProbeSpans, 'settleMs' | 'measuredMs'>,
): boolean {
  return buildUpMs(rules, replies) <= settleMs + TOLERATED_SHARE * measuredMs;
}

/** The span that holds a whole number of arrivals, so that the probe can deliver just its rate. */
function wholeArrivals({ load: kind }: ProbeRules, load: number, ms: number, round: (count: number) => number): number {
  return kind === 'arrivals' ? (1000 * round((load * ms) / 1000)) / load : ms;
}

function measuredMsAt(rules: ProbeRules, timing: ProbeTiming, load: number, sessionMs: number): number {
  const sessions = Math.min(
    timing.measured_sessions ?? Infinity,
    (timing.measured_requests ?? Infinity) / rules.session.mean_turns,
  );
  const countedMs = sessions < Infinity ? (sessions * (rules.load === 'arrivals' ? 1000 : sessionMs)) / load : Infinity;
  return Math.min(timing.measured_ms ?? Infinity, countedMs);
}

/**
 * The spans of a probe at this load, given how long replies have taken so far. With `lengthMs`, the probe is that long
 * in all, and measures for what is left after settling. Undefined where probes are sent just as the plan has them.
 */
export function spansAt(
  search: Pick<Search, 'probes'>,
  load: number,
  replies: ReplyTimes,
  lengthMs?: number,
): ProbeSpans | undefined {
  const { probes: rules } = search;
  if (!rules?.timing) return undefined;
  const { session, timing } = rules;
  // Users who start evenly over the length of one session stay evenly apart, since each starts its next one at once.
  const sessionMs = session.mean_think_ms + session.mean_turns * replies.meanMs;
  const slower = { meanMs: HEADROOM * replies.meanMs, tailMs: HEADROOM * replies.tailMs };
  const neededMs = Math.max(sessionMs, buildUpMs(rules, slower)) + Math.max(0, timing.spread_ms - sessionMs);
  const settleMs = timing.settle_ms ?? Math.ceil(Math.min(neededMs, LONGEST_SETTLE_MS));
  const measuredMs =
    lengthMs === undefined
      ? wholeArrivals(rules, load, measuredMsAt(rules, timing, load, sessionMs), (count) => Math.ceil(count - 1e-9))
      : wholeArrivals(rules, load, lengthMs - settleMs, Math.floor);
  return { settleMs, measuredMs, spreadMs: Math.max(timing.spread_ms, Math.min(sessionMs, settleMs)) };
}
