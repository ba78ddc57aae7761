import { median } from 'simple-statistics';
import type { StepTime } from '../core/profile';
import { sumOf } from '../util/arithmetic';
import { groupBy } from '../util/lists';
import { roundMs } from '../util/units';
import type { Glimpse } from './timeline';
import type { Traffic } from './traffic';

// What a decoding step costs at each number of streams, apart from all that holds steps up.

const FEWEST_GAPS = 12;
/** Each number of streams is a load of its own up to this one. Above it, loads are this far apart. */
const EXACT_STREAMS = 8;
const LOAD_FACTOR = 1.2;
/** A gap that is this many times the median was held up, and one as much shorter was read late. */
const ORDINARY = 1.5;
/** Timers and reads move a gap by about this much, however short it is. */
const GRAIN_MS = 1;

/** The gaps that came at one load, with each one's tokens. */
class GapList {
  readonly ms: number[] = [];
  readonly tokens: number[] = [];

  add(ms: number, tokens: number): void {
    this.ms.push(ms);
    this.tokens.push(tokens);
  }

  perToken(): number | undefined {
    if (this.ms.length < FEWEST_GAPS) return undefined;
    const middle = median(this.ms);
    let [ms, tokens] = [0, 0];
    for (const [at, gap] of this.ms.entries()) {
      if (gap > middle * ORDINARY + GRAIN_MS || gap < middle / ORDINARY - GRAIN_MS) continue;
      ms += gap;
      tokens += this.tokens[at] as number;
    }
    return tokens > 0 ? ms / tokens : undefined;
  }
}

interface LoadGaps {
  load: number;
  gaps: number;
  streams: number;
  /** Those that no first token fell in, and those of them in which no request was waiting for one. */
  clear: GapList;
  calm: GapList;
}

const loadOf = (streams: number): number =>
  streams <= EXACT_STREAMS
    ? streams
    : EXACT_STREAMS + Math.ceil(Math.log(streams / EXACT_STREAMS) / Math.log(LOAD_FACTOR));

/** One for each URL, since a median over a fast replica and a slow one would pass over one of them. */
export class StepTimes {
  private readonly loads = new Map<number, LoadGaps>();

  add({ frameMs, frameTokens }: Glimpse, traffic: Traffic): void {
    for (let frame = 1; frame < frameMs.length; frame++) {
      const [fromMs, untilMs] = [frameMs[frame - 1] as number, frameMs[frame] as number];
      const [ms, tokens] = [untilMs - fromMs, frameTokens[frame] as number];
      const streams = Math.max(1, traffic.streamingAt(fromMs + ms / 2));
      const gaps = this.at(loadOf(streams));
      gaps.gaps++;
      gaps.streams += streams;
      // A first token may come a little after the gap that its prefill lengthened.
      const [afterMs, soonMs] = [fromMs + 0.001, untilMs + 0.9 * ms];
      if (traffic.firstTokensIn(afterMs, soonMs) > 0) continue;
      gaps.clear.add(ms, tokens);
      if (traffic.awaitingIn(afterMs, untilMs) === 0) gaps.calm.add(ms, tokens);
    }
  }

  /** Loads with too few gaps are left out. */
  static pool(urls: readonly StepTimes[]): StepTime[] {
    const all = urls.flatMap(({ loads }) => [...loads.values()]);
    const total = sumOf(all, ({ gaps }) => gaps);
    const meanOf = (parts: readonly LoadGaps[], kind: 'clear' | 'calm'): number | undefined => {
      const known = parts.map(({ gaps, [kind]: list }) => ({ gaps, ms: list.perToken() })).filter(({ ms }) => ms);
      const gaps = sumOf(known, (part) => part.gaps);
      return gaps > 0 ? roundMs(sumOf(known, ({ gaps, ms = 0 }) => gaps * ms) / gaps) : undefined;
    };
    return groupBy(all, ({ load }) => load)
      .flatMap((parts): StepTime[] => {
        const [gaps, ms] = [sumOf(parts, (part) => part.gaps), meanOf(parts, 'clear')];
        const streams = roundMs(sumOf(parts, (part) => part.streams) / gaps);
        const share = Number((gaps / total).toPrecision(3));
        return ms ? [{ streams, share, ms, calm_ms: meanOf(parts, 'calm') }] : [];
      })
      .sort((a, b) => a.streams - b.streams);
  }

  private at(load: number): LoadGaps {
    const gaps = this.loads.get(load) ?? { load, gaps: 0, streams: 0, clear: new GapList(), calm: new GapList() };
    this.loads.set(load, gaps);
    return gaps;
  }
}
