// Finds what belongs to a point: its part of the plan, its checks, its place on the page.
import type { PointName } from '../../core/comparison';
import type { RunView } from '../../core/manifest';
import type { PointOutline } from '../../core/outline';
import type { Json, JsonObject } from '../../core/record';
import type { CheckVerdict, PointSummary } from '../../core/summary';
import { groupBy } from '../../util/lists';
import { worstFirst } from '../findings';
import { pointLabel } from '../labels';
import { badge, clip, type Fragment, html, type Markup, type Tone } from './markup';

const VERDICTS: Record<CheckVerdict, Tone> = { fail: 'bad', no_data: 'bad', inconclusive: 'warn', pass: 'good' };

export function verdictTone(verdict: CheckVerdict): Tone {
  return VERDICTS[verdict];
}

export function verdictBadge(verdict: CheckVerdict): Markup {
  return badge(VERDICTS[verdict], verdict.replace('_', ' '));
}

export function labelOf(subject: Parameters<typeof pointLabel>[0]): string {
  return clip(pointLabel(subject), 160);
}

const nameKey = ({ phase, params }: PointName): string => JSON.stringify([phase, params]);

export class RunIndex {
  /** The element that holds each point's detail, for those that have room on the page. */
  readonly anchors = new Map<PointSummary, string>();
  private readonly outlines = new Map<string, PointOutline | undefined>();
  private readonly verdicts: Map<string, CheckVerdict | undefined>;

  private readonly writtenPhases: JsonObject[];

  constructor({ manifest, summary }: RunView) {
    this.writtenPhases = (manifest.plan as { phases?: JsonObject[] }).phases ?? [];
    for (const { name, points } of manifest.outline.phases) {
      for (const point of points) this.outlines.set(nameKey({ phase: name, params: point.params }), point);
    }
    for (const search of summary.searches) {
      for (const probe of search.probes) this.outlines.set(nameKey(probe), this.outline(search));
    }
    this.verdicts = new Map(
      groupBy(summary.assertions, nameKey).map((results) => [nameKey(results[0]), worstFirst(results)[0]?.verdict]),
    );
  }

  outline(point: PointName): PointOutline | undefined {
    return this.outlines.get(nameKey(point));
  }

  /** A phase's `background`, as the plan has it. */
  background(phase: string): Json | undefined {
    return this.writtenPhases.find(({ name, run }) => run !== undefined && (name ?? run) === phase)?.background;
  }

  /** The worst verdict of the point's checks; undefined if it has none. */
  verdict(point: PointName): CheckVerdict | undefined {
    return this.verdicts.get(nameKey(point));
  }

  verdictBadge(point: PointName): Fragment {
    const verdict = this.verdict(point);
    return verdict && verdictBadge(verdict);
  }

  link(point: PointSummary, text: string): Fragment {
    const anchor = this.anchors.get(point);
    return anchor ? html`<a href="#${anchor}">${text}</a>` : text;
  }
}
