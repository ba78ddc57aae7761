import type { Check } from '../core/check';
import { formatPrecise } from '../core/format';
import type { Unit } from '../core/metrics/definition';
import type { Outline } from '../core/outline';
import type { AssertionResult, SearchSummary } from '../core/summary';
import { verdictOver } from './certainty';
import { type Allowance, type Contrast, changeInterval, contrastOf } from './contrast';
import { ALPHA, type BaselineEvidence, noEvidence, pValues } from './evidence';
import { MUST_BE, sentences } from './wording';

/** Stands for "no upper end" in arithmetic that needs a number. */
const UNBOUNDED = 1e12;

const WHY_NOT_FOUND: Record<SearchSummary['limit'], string | undefined> = {
  server: undefined,
  max: 'held at its "max": raise that to find the capacity.',
  runner: 'ended at the limit of the runner, not of the server: give the runner more workers or machines.',
  unmeasured: 'ended where a check under "holds" could not be judged: the probes\' warnings say why.',
  unfinished: 'did not finish.',
};

export function capacityUnit({ key }: SearchSummary): Unit {
  return key === 'rate' ? 'requests/s' : 'requests';
}

/** The least and the most that the capacity can be. */
export function capacityRange({ key, capacity, bracket: [, failed] }: SearchSummary): [number, number] {
  if (failed === null) return [capacity ?? 0, UNBOUNDED];
  return [capacity ?? 0, key === 'concurrency' ? failed - 1 : failed];
}

function whyNotFound(search: SearchSummary, name = 'The search'): string | undefined {
  const reason = WHY_NOT_FOUND[search.limit];
  return reason && `${name} ${reason}`;
}

export function judgeCapacity(
  check: Check,
  limit: number,
  search: SearchSummary,
): Pick<AssertionResult, 'verdict' | 'explanation'> {
  const { capacity, bracket } = search;
  if (capacity === null)
    return { verdict: 'inconclusive', explanation: sentences('No load was settled.', whyNotFound(search)) };
  const found = search.limit === 'server';
  const verdict = verdictOver(found ? [capacity, capacity] : capacityRange(search), check.op, limit);
  if (verdict === 'pass') return { verdict };
  const unit = capacityUnit(search);
  return {
    verdict,
    explanation: sentences(
      `The capacity is ${found ? '' : 'at least '}${formatPrecise(capacity, unit)}, and must be ${MUST_BE[check.op]} ${formatPrecise(limit, unit)}.`,
      bracket[1] !== null && `The search's checks failed at ${formatPrecise(bracket[1], unit)}.`,
      whyNotFound(search),
    ),
  };
}

/** A search counts as one trial, whose value lies anywhere in its bracket. */
export function capacityEvidence(
  check: Check,
  outline: Outline,
  candidate: SearchSummary,
  baseline: SearchSummary | undefined,
): BaselineEvidence {
  if (!baseline) return noEvidence(check, 'stuck', 'The baseline has no such search.');
  if (baseline.key !== candidate.key)
    return noEvidence(check, 'no_data', `The baseline's search was over ${baseline.key}.`);
  const unfound = sentences(whyNotFound(candidate), whyNotFound(baseline, "The baseline's search"));
  if (candidate.capacity === null || baseline.capacity === null) return noEvidence(check, 'stuck', unfound);

  const between = (old: number, current: number): Contrast =>
    contrastOf({
      baseline: [old],
      candidate: [current],
      paired: false,
      allowance: check.limit as Allowance,
      unit: capacityUnit(candidate),
      noise: outline.noise,
      stored: outline.baseline?.kind === 'stored',
    });
  const [old, current] = [capacityRange(baseline), capacityRange(candidate)];
  const extremes = [between(old[1], current[0]), between(old[0], current[1])];
  const [lowest, highest] = extremes.map((contrast) => changeInterval(contrast, ALPHA));
  const tests = extremes.map((contrast) => pValues(check, contrast));
  const beyond = Math.max(...tests.map((test) => test.beyond));
  const advice =
    outline.noise === null
      ? 'One search a side cannot tell a change from noise: state the "noise" that you accept.'
      : 'The brackets and the "noise" leave it open: use a finer "precision", or allow a larger change.';
  const blank = noEvidence(check, tests.every((test) => test.within <= ALPHA) ? 'within' : 'stuck', unfound || advice);
  return {
    ...blank,
    p: beyond,
    comparison: {
      ...blank.comparison,
      change: between(baseline.capacity, candidate.capacity).change,
      interval: lowest && highest && !unfound ? [lowest[0], highest[1]] : null,
      trials: [1, 1],
    },
  };
}
