import type { RequestRecord } from '../core/record';
import type { Quotient } from '../engines/engine';

const NAMES = [
  'queue',
  'prefill',
  'decode',
  'outside',
  'prefillSpeed',
  'preemptions',
  'acceptance',
  'acceptanceLength',
] as const;

export type TimingName = (typeof NAMES)[number];

/** Without a cached count it is known only for a prompt that nothing could have served from the cache. */
function uncachedTokens(record: RequestRecord): number | undefined {
  const { input_tokens, cached_tokens, planned_cached_tokens, repeated, token_source } = record;
  const cached = cached_tokens ?? (planned_cached_tokens === 0 && !repeated ? 0 : undefined);
  return typeof input_tokens === 'number' && cached !== undefined && token_source === 'server'
    ? input_tokens - cached
    : undefined;
}

/** The last attempt's TTFT, less the time that the server says it took to its first token. */
function outsideMs({ engine = {}, ttft_ms, last_attempt_ms = 0 }: RequestRecord): number | undefined {
  const { queue_ms, prefill_ms, decode_ms, total_ms } = engine;
  const fromTotal = total_ms === undefined || decode_ms === undefined ? undefined : total_ms - decode_ms;
  const inside = fromTotal ?? (queue_ms === undefined || prefill_ms === undefined ? undefined : queue_ms + prefill_ms);
  return inside === undefined || typeof ttft_ms !== 'number' ? undefined : ttft_ms - last_attempt_ms - inside;
}

/** Adds up the timings that replies carry. Each sum knows how many replies are in it. */
export class ReplyTimingSums {
  readonly sums = Object.fromEntries(NAMES.map((name) => [name, { amount: 0, per: 0, replies: 0 }])) as Record<
    TimingName,
    Quotient & { replies: number }
  >;

  add(record: RequestRecord): void {
    const { queue_ms, prefill_ms, decode_ms, preemptions, drafted, accepted, drafts } = record.engine ?? {};
    this.count('queue', queue_ms, 1);
    this.count('prefill', prefill_ms, 1);
    this.count('decode', decode_ms, 1);
    this.count('outside', outsideMs(record), 1);
    this.count('prefillSpeed', uncachedTokens(record), prefill_ms && prefill_ms / 1000);
    this.count('preemptions', preemptions, 1);
    this.count('acceptance', accepted, drafted);
    this.count('acceptanceLength', accepted === undefined ? undefined : accepted + (drafts ?? 0), drafts);
  }

  private count(name: TimingName, amount: number | undefined, per: number | undefined): void {
    if (amount === undefined || per === undefined) return;
    const sum = this.sums[name];
    sum.amount += amount;
    sum.per += per;
    sum.replies++;
  }
}
