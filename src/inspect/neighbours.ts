import type { RequestRecord } from '../core/record';
import type { Placed } from './stored-run';
import { flightOf, lengthOf, outputTimes, type Span } from './timeline';

const NAMED = 5;
/** The step that ends a gap gives others their first token too, and those are read a moment before or after. */
const SAME_STEP = { ms: 5, share: 0.1 };

/** The requests that got their first token within a span of time. */
export class FirstTokens {
  count = 0;
  promptTokens = 0;
  /** Those with the longest prompts, which take the most prefill. */
  readonly longest: RequestRecord[] = [];

  add(record: RequestRecord): void {
    this.count++;
    this.promptTokens += record.input_tokens ?? 0;
    this.longest.push(record);
    this.longest.sort((a, b) => (b.input_tokens ?? 0) - (a.input_tokens ?? 0)).splice(NAMED);
  }
}

/** What the other requests of a trial were doing. All but `elsewhere` are of those that went to the same URL. */
export interface Neighbours {
  /** In flight at its send, and how many of those were streams with no output yet. */
  inFlight: number;
  waiting: number;
  elsewhere: number;
  duringWait: FirstTokens;
  duringGap: FirstTokens;
  /** The streams that had begun before the gap and lasted through it, and how many had no output in it either. */
  streams: number;
  stalled: number;
}

/** Several background loads can have the same session and turn, but not at the same time. */
function isSame(a: RequestRecord, b: RequestRecord): boolean {
  return (['session', 'turn', 'background', 'workload', 'sent_ms'] as const).every((key) => a[key] === b[key]);
}

/** `wait` is from the request's send to its first token or its end, and `gap` its longest after that. */
export function neighboursOf(
  own: RequestRecord,
  wait: Span,
  gap: Span | undefined,
  trial: Iterable<Placed>,
): Neighbours {
  const found = { inFlight: 0, waiting: 0, elsewhere: 0, streams: 0, stalled: 0 };
  const [duringWait, duringGap] = [new FirstTokens(), new FirstTokens()];
  const slack = gap ? Math.min(SAME_STEP.ms, SAME_STEP.share * lengthOf(gap)) : 0;
  for (const { record } of trial) {
    const flight = flightOf(record);
    if (!flight || isSame(record, own)) continue;
    const atSend = flight.fromMs <= wait.fromMs && flight.toMs > wait.fromMs;
    if (record.url !== own.url) {
      if (atSend) found.elsewhere++;
      continue;
    }
    const firstMs = (record.sent_ms as number) + (record.ttft_ms ?? Infinity);
    if (atSend) found.inFlight++;
    if (atSend && record.streamed !== false && firstMs > wait.fromMs) found.waiting++;
    if (firstMs > wait.fromMs && firstMs <= wait.toMs) duringWait.add(record);
    if (!gap) continue;
    const [fromMs, toMs] = [gap.fromMs + slack, gap.toMs - slack];
    if (firstMs > fromMs && firstMs <= gap.toMs + slack) duringGap.add(record);
    if (firstMs > fromMs || flight.toMs < toMs) continue;
    found.streams++;
    if (!outputTimes(record).some((ms) => ms > fromMs && ms < toMs)) found.stalled++;
  }
  return { ...found, duringWait, duringGap };
}
