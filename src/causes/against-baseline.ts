import type { Cause, CauseKind } from '../core/cause';
import type { Subject } from '../core/check';
import { figureOf, metricNamed, singleNamed } from '../core/metrics/lookup';
import { sumOf } from '../util/arithmetic';
import { allocate, type Changes } from './allocate';
import { type Finding, isChange, type Pair } from './change';
import { changeEvidence } from './change-evidence';
import { slowerSteps, slowerTokens } from './decoding';
import { lessRoom } from './limits';
import { lossIn, meanOf } from './loss';
import { slowerOutside } from './outside';
import { moreMisses, slowerPrefill } from './prompts';
import { clientWaitMs, type TimeInQuestion, timeInQuestion } from './subject';
import { errorShare, failedFromLoad, longerPrompts, longerReplies, moreErrors, moreRetries, otherLoad } from './work';

// What changed between a baseline and a run that is slower. docs/causes.md describes the method.

/** The changes must account for a loss of at least this share of the time, or they are not what made a check fail. */
const LEAST_LOSS = 0.02;
/** The shares of a fall from which errors stand in the way of another cause, and from which they are the cause. */
const SOME_ERRORS = 0.3;
const MOSTLY_ERRORS = 0.6;

const firstMsOf = (findings: readonly Finding[]): number =>
  sumOf(findings.filter(isChange), ({ firstMs = 0 }) => firstMs);

function findChanges(pair: Pair): Changes & { same: string[] } {
  const prefill = slowerPrefill(pair);
  const misses = moreMisses(pair, firstMsOf([prefill]));
  const room = lessRoom(pair, isChange(misses), isChange(misses) || isChange(prefill));
  // A smaller KV cache also keeps fewer prefixes, and is then the root of those misses.
  const rooted = isChange(misses) && room?.kind === 'kv_cache' ? { ...misses, kind: room.kind } : misses;
  const inside = [prefill, rooted, slowerSteps(pair), longerReplies(pair), longerPrompts(pair)];
  const findings = [...inside, slowerOutside(pair, firstMsOf(inside))];
  const untimed = pair.old.stepMs === null || pair.current.stepMs === null;
  if (untimed && !room && !findings.some(isChange) && !otherLoad(pair)) findings.push(slowerTokens(pair));
  const costs = findings.filter(isChange);
  const retries = costs.length > 0 && failedFromLoad(pair.current.point) ? undefined : moreRetries(pair);
  const same = findings.flatMap((finding) => (finding && 'same' in finding ? finding.same : []));
  return { costs, waits: room ?? retries, same };
}

/** Of a fall in throughput or goodput, the part that failed requests account for. Undefined for a latency. */
function partFromErrors(subject: Subject, { old, current }: Pair): number | undefined {
  if (!singleNamed(subject.metric)) return undefined;
  const fall = 1 - (figureOf(current.figures, subject) ?? 0) / (figureOf(old.figures, subject) || 1);
  return (1 - (1 - errorShare(current)) / (1 - errorShare(old))) / Math.max(fall, 0.001);
}

/** Timeouts and refusals follow from a slower server. Other errors compete with whatever made it slower. */
function withErrors(found: CauseKind, changed: boolean, subject: Subject, pair: Pair): CauseKind {
  const part = (moreErrors(pair) && partFromErrors(subject, pair)) ?? 0;
  if (part < SOME_ERRORS) return found;
  if (changed && failedFromLoad(pair.current.point)) return found;
  return part >= MOSTLY_ERRORS ? 'errors' : 'unknown';
}

/** A wait behind the runner's own cap grows with the whole time of the requests ahead. */
function questionFor(subject: Subject, { old, current }: Pair): TimeInQuestion {
  const longerWaitMs = clientWaitMs(subject, current) - clientWaitMs(subject, old);
  const capped = longerWaitMs > Math.max(1, current.firstMs - old.firstMs);
  return timeInQuestion(capped ? { metric: 'e2e', stat: 'mean' } : subject, current);
}

export function causeOfChange(subject: Subject, pair: Pair): Pick<Cause, 'kind' | 'evidence'> {
  const { same, costs, waits } = findChanges(pair);
  const changes = waits ? [...costs, waits] : costs;
  const allocation = allocate(pair, { costs, waits });
  const question = questionFor(subject, pair);
  const loss = lossIn(allocation, question, pair, metricNamed(subject.metric).ofTokens);
  const slower = pair.current.figures.counts.ok > 0 && loss.total >= LEAST_LOSS * meanOf(pair.old, question.aspect);
  const kind = withErrors(slower ? loss.winner() : 'unknown', changes.length > 0, subject, pair);
  return { kind, evidence: changeEvidence(kind, { pair, changes, same, allocation, loss }) };
}
