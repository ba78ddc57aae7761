// The checks, the worst first. One that did not pass has its cause, and leads to its requests.

import { formatLoad, plural } from '../../core/format';
import { searchUnitOf } from '../../core/search';
import type { AssertionResult, Summary } from '../../core/summary';
import { groupBy } from '../../util/lists';
import { probeOutcome } from '../capacity';
import { causeAgain, repeatedCauses, SEARCH_SIDES } from '../cause';
import { type CheckLine, checkLine, checkLines, worstFirst } from '../findings';
import { causeBlock } from './cause';
import { asManyAsFit, clip, type Fragment, folded, html, leftOut, type Markup, section } from './markup';
import { labelOf, type RunIndex, verdictBadge } from './run-index';

const CHECKS_UNFOLDED = 6;
const TROUBLES_UNFOLDED = 20;

function heading({ verdict, name, value, detail }: CheckLine, subject: Fragment): Markup {
  return html`<div class="check">${verdictBadge(verdict)}<code>${clip(name, 160)}</code><span>measured: <b>${value}</b></span><span class="subject">${subject}</span></div>
    ${detail && html`<small>${clip(detail, 1200)}</small>`}`;
}

function resultHeading(result: AssertionResult, index: RunIndex): Markup {
  return heading(checkLine(result), index.link(index.point(result) ?? index.search(result), labelOf(result)));
}

/** A check on a search has no requests of its own. Those that tell are in a probe at the lowest load that failed. */
function limitingProbe(result: AssertionResult, index: RunIndex): Fragment {
  const search = index.search(result);
  const probe = search?.probes.find(
    (each) => each.load === search.bracket[1] && probeOutcome(each) === 'missed' && index.anchors.has(each),
  );
  const load = search && probe && formatLoad(probe.load, searchUnitOf(search));
  return load && html`<p>${index.link(probe, `The requests and charts of a probe that missed at ${load}`)}</p>`;
}

/** A check with a fixed limit that passed many times takes one line. */
function passedEntries(results: AssertionResult[], index: RunIndex): (() => Fragment)[] {
  return groupBy(results, ({ check, implied }) => `${implied} ${check}`).flatMap((group) => {
    const lines = checkLines(group);
    return lines.length < group.length
      ? lines.map((line) => () => heading(line, clip(line.subject, 160)))
      : group.map((result) => () => resultHeading(result, index));
  });
}

interface Entry {
  /** Made only if there is room for it. */
  head(): Fragment;
  /** It has an allowance of its own. */
  more?: Markup;
}

function entryList(all: Entry[], bytes: number): Fragment {
  const heads = asManyAsFit(all, bytes, ({ head }) => html`<li>${head()}`);
  const items = heads.map((head, at) => [head, all[at]?.more]);
  return [html`<ul class="entries">${items}</ul>`, leftOut(heads.length, all.length, 'entries')];
}

export function checksSection(
  { assertions }: Summary,
  index: RunIndex,
  behind: Map<AssertionResult, Markup>,
  bytes: number,
): Fragment {
  const troubles = worstFirst(assertions.filter(({ verdict }) => verdict !== 'pass'));
  const isRepeated = repeatedCauses();
  const causeOf = (result: AssertionResult): Fragment => {
    const { cause } = result;
    if (cause && isRepeated(cause)) return html`<p class="cause"><b>${causeAgain(cause)}</b></p>`;
    return causeBlock(cause, index.search(result) && !result.baseline ? SEARCH_SIDES : undefined);
  };
  const all: Entry[] = [
    ...troubles.map((result) => ({
      head: () => [resultHeading(result, index), causeOf(result), limitingProbe(result, index)],
      more: behind.get(result),
    })),
    ...passedEntries(
      assertions.filter(({ verdict }) => verdict === 'pass'),
      index,
    ).map((head) => ({ head })),
  ];
  const unfolded = Math.max(CHECKS_UNFOLDED, Math.min(troubles.length, TROUBLES_UNFOLDED));
  const rest = all.slice(unfolded);
  const title = `${plural(rest.length, 'more line')}${troubles.length <= unfolded ? ', all passed' : ''}`;
  return (
    all.length > 0 &&
    section('checks', 'Checks', [
      entryList(all.slice(0, unfolded), bytes),
      rest.length > 0 && folded(title, entryList(rest, bytes)),
    ])
  );
}
