import type { Check } from '../core/check';
import type { StoredTrial } from '../core/manifest';
import type { PointOutline } from '../core/outline';
import type { RequestRecord, ScrapeRecord } from '../core/record';
import { Cell } from './cell';
import { Doubts } from './doubts';
import { eachFrame, meetsSlo } from './request';
import type { Sorter } from './samples';
import { Scraped } from './scrapes';
import { type Segment, Segments } from './segments';

/** One trial as it lies on disk. */
export interface TrialData extends StoredTrial {
  records(): Iterable<RequestRecord>;
  scrapes(): Iterable<ScrapeRecord>;
}

/** For a trial that has no recorded end. */
function lastSendMs(records: Iterable<RequestRecord>): number {
  let lastMs = 0;
  for (const record of records) lastMs = Math.max(lastMs, record.sent_ms ?? 0);
  return lastMs;
}

/** One pass over a trial's records, into cells. */
export class TrialFold {
  readonly cells: Cell[] = [];
  readonly segments: Segments;
  readonly doubts: Doubts;
  readonly scraped: Scraped;
  private readonly knownPeaks = new Map<string, Map<Segment, number>>();
  private readonly lanes = new Map<string, Cell[]>();

  constructor(
    readonly data: TrialData,
    private readonly outline: PointOutline,
    private readonly checks: readonly Check[],
    private readonly sorters: readonly [Sorter, Sorter],
    maxLagMs: number,
  ) {
    this.segments = new Segments(outline, data.end?.sending_ms ?? lastSendMs(data.records()));
    this.doubts = new Doubts(data.start, maxLagMs);
    this.scraped = new Scraped([...data.scrapes()]);
    let segment = 0;
    for (const record of data.records()) {
      if (record.background) {
        this.doubts.addBackground(record);
        continue;
      }
      // The later turns of a failed session follow it directly, and are counted with it.
      if (record.due_ms !== null) segment = this.segments.ofDue(record.due_ms);
      this.doubts.add(record, (this.segments.list[segment] as Segment).measured);
      this.add(record, segment);
    }
  }

  /** From the first send to the last end. */
  elapsedMs(): number {
    const firstMs = this.cells.reduce((first, cell) => Math.min(first, cell.firstSentMs), Infinity);
    return Math.max(0, this.cells.reduce((last, cell) => Math.max(last, cell.lastEndedMs), 0) - firstMs);
  }

  /** The most requests open at once in each segment, among the cells that are picked. `key` names the pick. */
  peaks(key: string, picks: (cell: Cell) => boolean): Map<Segment, number> {
    const known = this.knownPeaks.get(key);
    if (known) return known;
    const cells = this.cells.filter(picks);
    const sends = this.sorters[0].sort(cells.map((cell) => cell.sentMs));
    const ends = this.sorters[1].sort(cells.map((cell) => cell.endedMs));
    const peaks = new Map<Segment, number>();
    let [sent, ended] = [0, 0];
    const openAt = (ms: number): number => {
      while ((ends[ended] ?? Infinity) <= ms) ended++;
      return sent - ended;
    };
    for (const segment of this.segments.list) {
      let peak = openAt(segment.fromMs);
      while ((sends[sent] ?? Infinity) < segment.untilMs) peak = Math.max(peak, openAt(sends[sent++] as number));
      peaks.set(segment, peak);
    }
    this.knownPeaks.set(key, peaks);
    return peaks;
  }

  private add(record: RequestRecord, segment: number): void {
    const { turn, workload, url, status, sent_ms } = record;
    const key = `${turn} ${url} ${workload}`;
    const lane = this.lanes.get(key) ?? [];
    if (lane.length === 0) this.lanes.set(key, lane);
    const cellOf = (index: number): Cell => {
      if (lane[index]) return lane[index];
      const cell = new Cell({ turn, workload, url }, this.segments.list[index] as Segment, this.checks);
      this.cells.push(cell);
      lane[index] = cell;
      return cell;
    };
    const metSlo = meetsSlo(record, this.outline.slo[workload], this.data.start.open_loop);
    cellOf(segment).add(record, metSlo);
    if (sent_ms === undefined) return;
    cellOf(this.segments.ofDue(sent_ms)).flow.sent++;
    if (status !== 'ok' && status !== 'cancelled' && status !== 'unfinished') return;

    const firstAt = this.segments.at(sent_ms + (record.ttft_ms ?? record.e2e_ms ?? 0));
    const endAt = this.segments.at(sent_ms + (record.e2e_ms ?? 0));
    if (firstAt === endAt) cellOf(endAt).flow.output += record.output_tokens ?? 0;
    else {
      eachFrame(record, (atMs, tokens) => {
        cellOf(this.segments.at(atMs)).flow.output += tokens;
      });
    }
    if (status !== 'ok') return;
    cellOf(firstAt).flow.input += record.input_tokens ?? 0;
    cellOf(endAt).flow.requests++;
    if (metSlo) cellOf(endAt).flow.good++;
  }
}
