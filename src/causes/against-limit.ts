import type { Cause, CauseKind } from '../core/cause';
import { nameOf, type Subject } from '../core/check';
import { formatList, formatValue, plural } from '../core/format';
import { figureOf, singleNamed } from '../core/metrics/lookup';
import { Blame } from './blame';
import { msPerPromptToken, typicalLone } from './curves';
import { hasWarning, ms, type Observed, share, whole } from './observed';
import { clientWaitMs, type TimeInQuestion, tailShare, timeInQuestion } from './subject';
import { kvWasFull, waitedFor } from './waiting';
import { commonestError, errorShare, failedFromLoad } from './work';

// Where the time went in one point that missed a fixed limit, or what grew on the way up to a load that failed.

type Found = Pick<Cause, 'kind' | 'evidence'>;

/** An open loop whose requests are served at this share of their rate has kept up. */
const KEPT_UP = 0.95;
/** The share of the tokens read that must have been avoidable. */
const AVOIDABLE = 0.4;
/** One gap is held up by at most so many ordinary prefills. */
const PREFILLS_IN_A_GAP = 4;

/** How many times its mean a distribution is at this statistic, and at least 1. */
function stretch({ figures }: Observed, metric: string, stat: string): number {
  const [value, mean] = [figureOf(figures, { metric, stat }), figureOf(figures, { metric, stat: 'mean' })];
  return value && mean ? Math.max(1, value / mean) : 1;
}

const hitRateOf = ({ point, engine }: Observed): number | null =>
  point.metrics.cache_hit_rate.value ?? engine.cache_hit_rate;

/** Reading is put down to misses where the plan shares much of what was read. */
function readingKind(observed: Observed): CauseKind {
  const [hits, planned] = [hitRateOf(observed), observed.point.metrics.planned_cache_hit_rate.value ?? 0];
  return hits !== null && planned - hits >= AVOIDABLE * (1 - hits) && hits < 0.6 * planned ? 'cache_misses' : 'prefill';
}

/** With no word from the engine, the slope of lone prompts' TTFT over their length still tells the cost of reading one. */
function prefillMsOf({ engine, profile, figures, inputTokens }: Observed): number | null {
  const slope = profile && msPerPromptToken(profile);
  const byRecords = slope ? slope * inputTokens * (1 - (figures.metrics.cache_hit_rate.value ?? 0)) : null;
  return figures.engine?.prefill_time.value ?? engine.prefill_time ?? byRecords;
}

function beforeFirstToken(observed: Observed, firstMs: number, stat: string): Blame {
  const { engine, stepMs, profile } = observed;
  const outsideMs = Math.min(firstMs, engine.outside_time ?? 0);
  const prefillMs = Math.min(
    firstMs - outsideMs,
    (prefillMsOf(observed) ?? 0) * stretch(observed, 'input_tokens', stat),
  );
  const restMs = firstMs - outsideMs - prefillMs;
  // A tail can hold no more waiting than there was in all. Without the engine's word, a lone prompt shows what is not waiting.
  const loneMs = (profile && typicalLone(profile)?.ttft_ms) ?? outsideMs + (prefillMsOf(observed) ?? 0);
  const queuedMs = engine.queue_time ?? Math.max(0, observed.firstMs - loneMs);
  // Some engines count the wait for the step in progress in neither their queue nor their prefill.
  const stepInProgressMs = (stepMs ?? 0) + (engine.prefill_time ?? 0);
  const waitingMs = Math.min(restMs, queuedMs / observed.selected / tailShare(stat, observed) + stepInProgressMs);
  const reading = readingKind(observed);
  const { kind } = waitedFor(observed);
  return new Blame()
    .add('outside_engine', outsideMs)
    .add(reading, prefillMs)
    .add(kind === 'prefill' ? reading : kind, waitingMs)
    .add('unknown', restMs - waitingMs);
}

/** The slowest tokens may have come in the fullest batch. What is left over was a stall. */
function perToken(observed: Observed, tokenMs: number, stat: string): Blame {
  const { stepMs, profile, engine, mostRunning, outputTokens } = observed;
  const slowest = Math.max(
    0,
    ...(profile?.steps ?? []).filter((step) => step.share >= 0.05).map((step) => step.ms),
    stepMs ?? 0,
  );
  const ownMs = Math.min(tokenMs, stepMs === null ? tokenMs : tailShare(stat, observed) < 0.5 ? slowest : stepMs);
  const stallMs = tokenMs - ownMs;
  // Each reply meets about as many prompts as there are streams, and those that are read together hold it up once.
  const prefillMs = prefillMsOf(observed) ?? 0;
  const meanMs = (prefillMs * mostRunning) / (profile?.prefilled_together ?? 1) / Math.max(1, outputTokens);
  const readingMs = Math.min(meanMs / tailShare(stat, observed), PREFILLS_IN_A_GAP * prefillMs);
  return new Blame()
    .add('decode', ownMs)
    .add(readingKind(observed), Math.min(stallMs, readingMs))
    .add(kvWasFull(observed) && engine.preemptions ? 'kv_cache' : 'unknown', stallMs - readingMs);
}

function timeBy(
  observed: Observed,
  { aspect, subject }: TimeInQuestion,
  value = figureOf(observed.figures, subject),
): Blame {
  const { firstMs, decodeMs, tokenMs } = observed;
  const { stat } = subject;
  if (aspect === 'first_token') return beforeFirstToken(observed, value ?? firstMs, stat);
  if (aspect === 'each_token') return perToken(observed, value ?? tokenMs ?? 0, stat);
  const wholeMs = value ?? firstMs + decodeMs;
  const longer = Math.max(stretch(observed, 'output_tokens', stat), stretch(observed, 'tpot', stat));
  const decodingMs = Math.max(0, Math.min(wholeMs - firstMs, decodeMs * longer));
  return beforeFirstToken(observed, wholeMs - decodingMs, stat).spread(
    decodingMs,
    perToken(observed, tokenMs ?? 0, 'mean'),
  );
}

function describe(
  kind: CauseKind,
  observed: Observed,
  { aspect }: TimeInQuestion,
  light?: Observed,
): (string | undefined)[] {
  const { engine, stepMs, tokenMs, point, mostRunning } = observed;
  const reason = waitedFor(observed);
  const waiting = aspect !== 'each_token' && (engine.queue_time ?? 0) >= 0.2 * observed.firstMs;
  const stallMs = (tokenMs ?? 0) - (stepMs ?? Infinity);
  const prefillMs = prefillMsOf(observed);
  const prompts = [
    `Reading a prompt of ${whole(observed.inputTokens)} tokens takes ${ms(prefillMs)} on average.`,
    waiting && reason.kind === 'prefill' ? reason.sentence : undefined,
    aspect !== 'first_token' && stallMs > 0
      ? `Other requests' prompts hold up decoding, which adds ${ms(stallMs)} a token on average to steps of ${ms(stepMs)}.`
      : undefined,
  ];
  if (kind === 'prefill') return prompts;
  if (kind === 'cache_misses') {
    const { planned_cache_hit_rate } = point.metrics;
    const hits = `${share(hitRateOf(observed))} of the prompt tokens came from the cache, where the plan shares up to ${share(planned_cache_hit_rate.value)}.`;
    return [hits, prompts[0]];
  }
  if (kind === 'outside_engine')
    return [`On average, ${ms(engine.outside_time)} of the TTFT is spent outside the engine.`];
  if (kind !== 'decode') return [reason.sentence];
  const before = light?.stepMs ? `, against ${ms(light.stepMs)} with up to ${whole(light.mostRunning)}` : '';
  const load = mostRunning > 0 ? ` with up to ${plural(mostRunning, 'request')} running${before}` : '';
  return [
    `A token takes ${ms(stepMs ?? tokenMs)} to decode${load}, and a reply has ${whole(observed.outputTokens)} tokens.`,
  ];
}

const PLACES: Record<CauseKind, string> = {
  prefill: 'reading prompts',
  cache_misses: 'reading prompts',
  decode: 'decoding',
  longer_replies: 'decoding',
  batch_limit: 'waiting for a place',
  kv_cache: 'waiting for memory',
  outside_engine: 'outside the engine',
  errors: 'failing',
  unknown: 'in ways that are not on record',
};

function describeShares(blame: Blame, { subject: { metric, stat } }: TimeInQuestion, grew: boolean): string {
  const kinds = blame.ranked().filter((kind) => blame.of(kind) >= 0.1 * blame.total);
  const amount = (part: number): string => (part > 0.95 ? 'nearly all' : `about ${5 * Math.round(20 * part)}%`);
  const parts = kinds.map(
    (kind, place) => `${amount(blame.of(kind) / blame.total)} ${place === 0 ? 'is spent ' : ''}${PLACES[kind]}`,
  );
  const time = nameOf({ metric, stat });
  return `Of ${grew ? `what ${time} has gained since the lightest load` : time}, ${formatList(parts)}.`;
}

/** What the records alone show of the time before the first token. */
function describeLone({ profile, figures }: Observed): string | undefined {
  const lone = profile && typicalLone(profile);
  return (
    lone &&
    `A prompt with none ahead of it has a TTFT of ${ms(lone.ttft_ms)}, and the mean of all is ${ms(figures.metrics.ttft.mean)}.`
  );
}

/** For a throughput or goodput that no time explains: requests failed, or no more were sent. */
function notFromTime(subject: Subject, observed: Observed): Found | undefined {
  const { point, profile, figures } = observed;
  const single = singleNamed(subject.metric);
  if (!single && figures.counts.ok > 0) return undefined;
  const { failed = 0, ...limits } = profile?.slo_misses ?? {};
  const missed = single?.blames === 'slo' ? Math.max(0, ...Object.values<number>(limits)) : 0;
  const { request_throughput, send_rate } = figures.metrics;
  const served = (request_throughput.value ?? 0) / (1 - errorShare(observed));
  const keptUp =
    point.offered.rate !== null &&
    served >= KEPT_UP * (send_rate.value ?? Infinity) &&
    !hasWarning(observed, 'queued_in_client');
  const errors = errorShare(observed);
  const ofThroughput = (keptUp && errors >= 0.01) || errors >= 0.5;
  if (errors > 0 && (single?.blames ? single.blames === 'errors' || failed > 1.5 * missed : ofThroughput)) {
    const failures = `${share(errors)} of the requests failed.${commonestError(point)}`;
    const { kind, sentence } = waitedFor(observed);
    const shed = failedFromLoad(point) && sentence && (kind === 'batch_limit' || kind === 'kv_cache');
    return shed ? { kind, evidence: [sentence, failures] } : { kind: 'errors', evidence: [failures] };
  }
  if (figures.counts.ok === 0)
    return { kind: 'unknown', evidence: ['No request ended well, so there is no time to look into.'] };
  if (!keptUp || missed > 0) return undefined;
  const rate = formatValue(send_rate.value, 'requests/s');
  return {
    kind: 'unknown',
    evidence: [`The server kept up with the ${rate} that were sent, so it is the plan's load that sets this figure.`],
  };
}

/** `value` is the figure as it was judged. `light` is a search's lightest load, where one held. */
export function causeOfMiss(subject: Subject, value: number | null, observed: Observed, light?: Observed): Found {
  const direct = notFromTime(subject, observed);
  if (direct) return direct;
  const question = timeInQuestion(subject, observed);
  const waitMs = clientWaitMs(subject, observed);
  if (waitMs > Math.max(1, observed.firstMs)) {
    const whole = causeOfMiss({ metric: 'e2e', stat: 'mean' }, null, observed, light);
    const sentence = `Requests waited ${ms(waitMs)} on average behind the plan's own "concurrency", before they were sent.`;
    return { kind: 'unknown', evidence: [sentence, ...whole.evidence.slice(0, 1)] };
  }
  const judged = question.subject.metric === subject.metric && question.subject.stat === subject.stat ? value : null;
  const all = timeBy(observed, question, judged ?? undefined);
  const growth = light && all.since(timeBy(light, question));
  // A load that fails with times much like the lightest's was always near the limit, so growth says little.
  const grew = growth !== undefined && growth.total >= 0.2 * all.total;
  const blame = grew ? growth : all;
  const kind = blame.majority();
  const [largest = kind] = blame.ranked();
  const details = describe(kind === 'unknown' ? largest : kind, observed, question, grew ? light : undefined);
  const records = largest === 'unknown' && question.aspect !== 'each_token' ? describeLone(observed) : undefined;
  const shares = blame.of('unknown') < 0.9 * blame.total ? describeShares(blame, question, grew) : undefined;
  const evidence = [shares, ...details, records].filter((each) => each !== undefined);
  return { kind, evidence: evidence.length > 0 ? evidence : ['Nothing on record tells where this time went.'] };
}
