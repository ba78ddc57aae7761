import type { Cause, CauseKind } from '../core/cause';
import type { Subject } from '../core/check';
import { formatList } from '../core/format';
import { figureOf, metricNamed, singleNamed } from '../core/metrics/lookup';
import { sumOf } from '../util/arithmetic';
import { type Allocation, allocate, type Changes } from './allocate';
import { Blame } from './blame';
import { type Change, type Finding, isChange, type Pair } from './change';
import { slowerSteps, slowerTokens } from './decoding';
import { lessRoom } from './limits';
import { ms, type Observed } from './observed';
import { slowerOutside } from './outside';
import { moreMisses, slowerPrefill } from './prompts';
import { clientWaitMs, type TimeInQuestion, tailShare, timeInQuestion } from './subject';
import {
  errorShare,
  failedFromLoad,
  longerPrompts,
  longerReplies,
  moreErrors,
  moreRetries,
  otherLoad,
  shorterReplies,
} from './work';

// What changed between a baseline and a run that is slower. docs/causes.md describes the method.

/** The changes must account for a loss of at least this share of the time, or they are not what made a check fail. */
const LEAST_LOSS = 0.02;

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

function meanOf({ firstMs, decodeMs, tokenMs }: Observed, aspect: TimeInQuestion['aspect']): number {
  return { first_token: firstMs, each_token: tokenMs ?? 0, request: firstMs + decodeMs }[aspect];
}

function lossIn(
  { first, token, length }: Allocation,
  { aspect, subject }: TimeInQuestion,
  pair: Pair,
  ofTokens = false,
): Blame {
  const { old, current } = pair;
  const [own, uneven] = (['own', 'uneven'] as const).map((part) => {
    const blame = new Blame().addAll(first[part], aspect === 'each_token' ? 0 : 1);
    return blame.addAll(token[part], { first_token: 0, each_token: 1, request: current.outputTokens }[aspect]);
  }) as [Blame, Blame];
  if (aspect === 'request' && !ofTokens) own.addAll(length);
  const [before, after] = [figureOf(old.figures, subject), figureOf(current.figures, subject)];
  const tail = tailShare(subject.stat, current);
  if (tail >= 0.5 || !before || !after) return own.addAll(uneven);
  // What falls on a few requests weighs far more in a tail than in the mean, and what all of them pay does not.
  const blame = new Blame().addAll(own, Math.max(1, before / Math.max(meanOf(old, aspect), 0.001)));
  const excessMs = after - before - blame.total;
  const explainedMs = Math.min(Math.max(excessMs, uneven.total), uneven.total / tail);
  return blame.spread(explainedMs, uneven).add('unknown', excessMs - explainedMs);
}

/** Of a fall in throughput or goodput, the part that failed requests account for. Undefined for a latency. */
function partFromErrors(subject: Subject, { old, current }: Pair): number | undefined {
  if (!singleNamed(subject.metric)) return undefined;
  const fall = 1 - (figureOf(current.figures, subject) ?? 0) / (figureOf(old.figures, subject) || 1);
  return (1 - (1 - errorShare(current)) / (1 - errorShare(old))) / Math.max(fall, 0.001);
}

function describeKnockOn(kind: CauseKind, { first, waitingMs }: Allocation, { old }: Pair): string | false {
  const follows = first.uneven.of(kind) >= 0.6 * waitingMs && waitingMs >= 0.1 * old.firstMs;
  return (
    follows &&
    `${kind === 'errors' ? 'That adds' : 'As a result, requests wait'} ${ms(waitingMs)} ${kind === 'errors' ? 'on average' : 'longer on average for their first token'}.`
  );
}

export function causeOfChange(subject: Subject, pair: Pair): Pick<Cause, 'kind' | 'evidence'> {
  const { old, current } = pair;
  const { same, ...changes } = findChanges(pair);
  const all = [...changes.costs, ...(changes.waits ? [changes.waits] : [])];
  const allocation = allocate(pair, changes);
  const asked = timeInQuestion(subject, current);
  // A wait behind the runner's own cap grows with the whole time of the requests ahead.
  const capped = clientWaitMs(subject, current) - clientWaitMs(subject, old) > current.firstMs - old.firstMs;
  const question: TimeInQuestion =
    capped && clientWaitMs(subject, current) > 1
      ? { aspect: 'request', subject: { metric: 'e2e', stat: 'mean' } }
      : asked;
  const loss = lossIn(allocation, question, pair, metricNamed(subject.metric).ofTokens);
  const slower = current.figures.counts.ok > 0 && loss.total >= LEAST_LOSS * meanOf(old, question.aspect);
  const found = slower ? loss.winner() : 'unknown';

  const errors = moreErrors(pair);
  const fromErrors = (errors && partFromErrors(subject, pair)) ?? 0;
  // Timeouts and refusals follow from a slower server. Other errors compete with it.
  const competes = errors !== undefined && (found === 'unknown' || !failedFromLoad(current.point));
  const unexplained = all.length === 0 || !failedFromLoad(current.point);
  const kind = competes && fromErrors >= 0.3 ? (fromErrors >= 0.6 && unexplained ? 'errors' : 'unknown') : found;

  const unchanged = same.length > 0 && `No worse than before: ${formatList(same)}.`;
  const sentencesOf = (some: readonly (Change | undefined)[]): string[] =>
    some.flatMap((change) => change?.sentence ?? []);
  if (kind !== 'unknown') {
    const own = sentencesOf([...all, errors].filter((change) => change?.kind === kind));
    const others = sentencesOf(
      all.filter((change) => change.kind !== kind && loss.of(change.kind) >= 0.1 * loss.total),
    );
    const lesser = others.length > 0 && `A smaller part: ${others.join(' ')}`;
    return {
      kind,
      evidence: [...own, describeKnockOn(kind, allocation, pair), lesser || unchanged].filter((each) => each !== false),
    };
  }
  const ranked = all.toSorted((a, b) => loss.of(b.kind) - loss.of(a.kind));
  const told = [otherLoad(pair), ...sentencesOf([...ranked, errors]), shorterReplies(pair)].filter(
    (each) => each !== undefined,
  );
  const lead =
    told.length > 0
      ? 'No one change accounts for most of it.'
      : 'Nothing that could be compared at equal load has changed.';
  const means = `The mean TTFT is ${ms(current.figures.metrics.ttft.mean)} against ${ms(old.figures.metrics.ttft.mean)}, and the mean time to the end ${ms(current.figures.metrics.e2e.mean)} against ${ms(old.figures.metrics.e2e.mean)}.`;
  const alone = told.length === 1 && (ranked[0]?.kind ?? 'unknown') === 'unknown';
  return {
    kind,
    evidence: [!alone && lead, ...(told.length > 0 ? told.slice(0, 3) : [means]), unchanged].filter(
      (each) => each !== false,
    ),
  };
}
