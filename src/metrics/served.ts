import { plural } from '../core/format';
import type { RequestRecord } from '../core/record';
import type { Warning } from '../core/summary';
import type { Quotient } from '../engines/engine';
import { EngineScrapes, WHOLE_TRIAL } from './engine-scrapes';
import type { Scraped } from './scrapes';

/** An engine may count its last requests just after the last scrape. */
const UNCOUNTED = { requests: 2, share: 0.05 };

/** All that one trial sent, background load included, set against what the scraped engines say that they served. */
export class Served {
  private ok = 0;
  /** Milliseconds to the first token: of all requests that had one, and of those that also ended well. */
  private readonly ttft = { all: { amount: 0, per: 0 }, ok: { amount: 0, per: 0 } };
  private engines?: EngineScrapes;

  constructor(private readonly scraped: Scraped) {}

  add({ status, ttft_ms, last_attempt_ms = 0 }: RequestRecord): void {
    if (status === 'ok') this.ok++;
    if (typeof ttft_ms !== 'number') return;
    for (const sum of status === 'ok' ? [this.ttft.all, this.ttft.ok] : [this.ttft.all]) {
      sum.amount += ttft_ms - last_attempt_ms;
      sum.per++;
    }
  }

  /**
   * Two means can be subtracted only if they are of the very same requests: one long wait on one side alone would
   * outweigh the difference. Some engines count a request at its first token, and others at its end.
   */
  outside(): Quotient | undefined {
    const theirs = this.whole().quotient('ttft');
    const ours = [this.ttft.all, this.ttft.ok].find(({ per }) => per === theirs?.per);
    return theirs && ours && { amount: ours.amount - theirs.amount, per: ours.per };
  }

  /** Requests that ended well and that no scraped engine counted, as when only one of several replicas is scraped. */
  unscraped(): number {
    const missing = this.ok - (this.whole().requests() ?? this.ok);
    return missing > Math.max(UNCOUNTED.requests, UNCOUNTED.share * this.ok) ? Math.round(missing) : 0;
  }

  warnings(): Warning[] {
    if (this.unscraped() === 0) return [];
    const message = `The scraped engines did not count ${this.unscraped()} of the ${plural(this.ok, 'request')} that ended well, so their figures are of a part of the load, or of another server. List the URL of every engine under "metrics".`;
    return [{ code: 'unscraped', message }];
  }

  private whole(): EngineScrapes {
    this.engines ??= new EngineScrapes(this.scraped, WHOLE_TRIAL);
    return this.engines;
  }
}
