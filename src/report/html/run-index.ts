// Finds what belongs to a point: its part of the plan, its checks, its place on the page.
import type { Check } from '../../core/check';
import type { PointName } from '../../core/comparison';
import type { RunView } from '../../core/manifest';
import type { PointOutline } from '../../core/outline';
import type { Json, JsonObject } from '../../core/record';
import type { AssertionResult, CheckVerdict, PointSummary, SearchSummary } from '../../core/summary';
import { groupBy } from '../../util/lists';
import { worstFirst } from '../findings';
import { type Labelled, pointLabel } from '../labels';
import { badge, clip, type Fragment, html, type Markup, type Tone } from './markup';

const VERDICTS: Record<CheckVerdict, Tone> = { fail: 'bad', no_data: 'bad', inconclusive: 'warn', pass: 'good' };

export function verdictTone(verdict: CheckVerdict): Tone {
  return VERDICTS[verdict];
}

export function verdictBadge(verdict: CheckVerdict): Markup {
  return badge(VERDICTS[verdict], verdict.replace('_', ' '));
}

export function labelOf(subject: Labelled): string {
  return clip(pointLabel(subject), 160);
}

const nameKey = ({ phase, params }: PointName): string => JSON.stringify([phase, params]);

export class RunIndex {
  /** The element that holds each point's detail and each search, for those that have room on the page. */
  readonly anchors = new Map<PointSummary | SearchSummary, string>();
  private readonly outlines = new Map<string, PointOutline | undefined>();
  private readonly probeOutlines = new Map<PointName, PointOutline>();
  private readonly points: Map<string, PointSummary>;
  private readonly searches: Map<string, SearchSummary>;
  private readonly results: Map<string, AssertionResult[]>;
  private readonly writtenPhases: JsonObject[];

  constructor({ manifest, summary }: RunView) {
    this.writtenPhases = (manifest.plan as { phases?: JsonObject[] }).phases ?? [];
    for (const { name, points } of manifest.outline.phases) {
      for (const point of points) this.outlines.set(nameKey({ phase: name, params: point.params }), point);
    }
    for (const search of summary.searches) {
      const outline = this.outline(search);
      // Probes at one load share a name, and each may have settled for a time of its own.
      for (const probe of search.probes) {
        const settle_ms = probe.settle_ms ?? outline?.settle_ms ?? null;
        if (outline) this.probeOutlines.set(probe, { ...outline, settle_ms });
      }
    }
    this.points = new Map(summary.points.map((point) => [nameKey(point), point]));
    this.searches = new Map(summary.searches.map((search) => [nameKey(search), search]));
    this.results = new Map(
      groupBy(summary.assertions, nameKey).map((results) => [nameKey(results[0]), worstFirst(results)]),
    );
  }

  point(name: PointName): PointSummary | undefined {
    return this.points.get(nameKey(name));
  }

  search(name: PointName): SearchSummary | undefined {
    return this.searches.get(nameKey(name));
  }

  /** The point's checks that did not pass, the worst first. */
  troubles(point: PointName): AssertionResult[] {
    return (this.results.get(nameKey(point)) ?? []).filter(({ verdict }) => verdict !== 'pass');
  }

  checkOf(result: AssertionResult): Check | undefined {
    return this.outline(result)?.checks.find(({ text }) => text === result.check);
  }

  outline(point: PointName): PointOutline | undefined {
    return this.probeOutlines.get(point) ?? this.outlines.get(nameKey(point));
  }

  /** A phase's `background`, as the plan has it. */
  background(phase: string): Json | undefined {
    return this.writtenPhases.find(({ name, run }) => run !== undefined && (name ?? run) === phase)?.background;
  }

  /** The worst verdict of the point's checks; undefined if it has none. */
  verdict(point: PointName): CheckVerdict | undefined {
    return this.results.get(nameKey(point))?.[0]?.verdict;
  }

  verdictBadge(point: PointName): Fragment {
    const verdict = this.verdict(point);
    return verdict && verdictBadge(verdict);
  }

  link(target: PointSummary | SearchSummary | undefined, text: string): Fragment {
    const anchor = target && this.anchors.get(target);
    return anchor ? html`<a href="#${anchor}">${text}</a>` : text;
  }
}
