// Failures by kind, over any number of points and probes.

import { kindOfFailure } from '../../core/failure-kind';
import { formatCount } from '../../core/format';
import type { PointSummary, Summary } from '../../core/summary';
import { sumOf } from '../../util/arithmetic';
import { groupBy } from '../../util/lists';
import type { Finding } from '../findings';
import { type Fragment, leftOut, section } from './markup';
import { labelOf } from './run-index';
import { findingList } from './verdict';

const KINDS_SHOWN = 10;
const NAMED = 3;

export function someOf(all: string[]): string {
  const names = [...new Set(all)];
  return (
    names.slice(0, NAMED).join(', ') + (names.length > NAMED ? ` and ${formatCount(names.length - NAMED)} more` : '')
  );
}

/** The commonest kind first, in the words of its commonest message. */
export function errorKinds<Point extends PointSummary>(points: Point[], nameOf?: (point: Point) => string): Finding[] {
  const tallies = points.flatMap((point) => point.errors.map((error) => ({ ...error, point })));
  return groupBy(tallies, ({ status, message }) => kindOfFailure(status, message))
    .map((kind) => ({ kind, count: sumOf(kind, (tally) => tally.count) }))
    .sort((a, b) => b.count - a.count)
    .map(({ kind, count }) => {
      const { status, message } = kind.reduce((most, tally) => (tally.count > most.count ? tally : most));
      const about = [
        kind.some((tally) => tally.message !== message) && 'One example: the others differ in their numbers or ids',
        nameOf && someOf(kind.map(({ point }) => nameOf(point))),
        someOf(kind.flatMap(({ url }) => url ?? [])),
      ];
      return { text: `${formatCount(count)} × ${status}: ${message}`, subject: about.filter(Boolean).join(' · ') };
    });
}

export function errorsSection({ points, searches }: Summary): Fragment {
  const all = [...points, ...searches.flatMap((search) => search.probes)];
  const kinds = errorKinds(all, (point) => `${'load' in point ? 'probe ' : ''}${labelOf(point)}`);
  const commonest = kinds.slice(0, KINDS_SHOWN);
  return (
    kinds.length > 0 &&
    section('errors', 'Errors', [findingList(commonest, 30_000), leftOut(commonest.length, kinds.length, 'kinds')])
  );
}
