import { isDeepStrictEqual } from 'node:util';
import type { Check, Selection } from '../core/check';
import { SERIES_PREFIX } from '../core/check';
import type { SingleMetric } from '../core/metrics/definition';
import { metricNamed, singleNamed } from '../core/metrics/lookup';
import type { Search } from '../core/outline';
import type { Point } from '../core/plan';
import type { JsonObject } from '../core/record';
import { largest } from '../core/spread';
import { parseCheck } from '../gates/parse-check';
import { dig } from '../util/json';
import { suggest } from '../util/nearest';
import type { PhaseDocument, SearchDocument } from './document';
import type { Block } from './reader';
import type { PlanSection } from './section';
import type { Path } from './source';

const SELECTORS = ['turn', 'workload', 'stage', 'window'];

type CheckedPoint = Pick<Point, 'params' | 'parts' | 'outline'>;

/** Whether a check limits the share of requests that are bad in one of these ways. */
function limitsShare({ metric }: Check, ...ways: SingleMetric['blames'][]): boolean {
  const { share, blames } = singleNamed(metric) ?? {};
  return share !== undefined && ways.includes(blames);
}

function parsed(section: PlanSection, keys: Path, text: string): Check | undefined {
  const check = parseCheck(text);
  return 'problem' in check ? section.fail(keys, check.problem) : check;
}

function implied(text: string): Check {
  return { ...(parseCheck(text) as Check), implied: true };
}

/** `unjudged` are checks of errors against a baseline that this run lacks. They allow what they would if it had none. */
function impliedBy(unjudged: readonly Check[]): Check {
  const allowed = unjudged.map(({ metric, limit }) =>
    limit.kind === 'difference' || (limit.kind === 'ratio' && metricNamed(metric).better === 'higher')
      ? Math.abs(limit.change)
      : 0,
  );
  const share = Math.min(1, ...(allowed.length > 0 ? allowed : [0]));
  return implied(share > 0 ? `error_rate <= ${Number((100 * share).toFixed(6))}%` : 'error_rate == 0');
}

/** Why a point could never give this check a value. */
function unmeasurable({ metric }: Check, { outline, parts }: CheckedPoint): string | undefined {
  const { needs } = metricNamed(metric);
  if (needs === 'slo' && Object.keys(outline.slo).length === 0) return `"${metric}" needs an "slo"`;
  return needs === 'scrapes' && !parts.some((part) => part.server.metrics)
    ? `"${metric}" needs "metrics" on the server`
    : undefined;
}

function selects(where: JsonObject, { params, parts, outline }: CheckedPoint): boolean {
  const picked = parts.filter(({ workload }) => (where.workload ?? workload.name) === workload.name);
  return Object.entries(where).every(([key, value]) => {
    if (Object.hasOwn(params, key))
      return (
        isDeepStrictEqual(params[key], value) ||
        (typeof value !== 'object' && typeof params[key] !== 'object' && String(params[key]) === String(value))
      );
    if (key === 'workload') return picked.length > 0;
    if (key === 'stage') return outline.stages.some((stage) => stage.name === value);
    if (key === 'window') return value === 'each' && outline.window_ms !== null;
    if (key !== 'turn' || !Number.isInteger(value) || (value as number) < 0) return false;
    return picked.some(
      ({ workload }) => workload.source.kind === 'file' || (value as number) < largest(workload.turns),
    );
  });
}

/** Gives each point its checks, and remembers which assertions reached none. */
export class Assertions {
  private readonly unmatched = new Map<string, () => void>();
  private readonly matched = new Set<string>();
  private readonly sweepKeys = new Set<string>();
  private readonly phases = new Set<string>();
  /** Where each check against a baseline is written. */
  readonly origins = new Map<Check, (message: string) => void>();

  /** `hasBaseline` is false under `--no-baseline`, which leaves the checks against one unjudged. */
  constructor(private readonly hasBaseline: boolean) {}

  /** `subject` is undefined where the point has faults of its own: the checks are then only parsed. */
  checksFor(
    phase: string,
    subject: CheckedPoint | undefined,
    lists: Block<Pick<PhaseDocument, 'assertions'>>[],
  ): Check[] {
    this.phases.add(phase);
    for (const key of Object.keys(subject?.params ?? {})) this.sweepKeys.add(key);
    const checks = lists.flatMap(({ document, section }) =>
      (document.assertions ?? []).flatMap((written, index) => {
        const keys = ['assertions', index];
        const {
          check: text,
          phase: only = phase,
          where: given = {},
        } = typeof written === 'string' ? { check: written } : written;
        // A turn from the environment is text.
        const where =
          typeof given.turn === 'string' && /^\d+$/.test(given.turn) ? { ...given, turn: Number(given.turn) } : given;
        const id = String([...section.path, ...keys]);
        const check = parsed(section, keys, text);
        if (!check || !subject) {
          this.matched.add(id);
          return [];
        }
        const searching = subject.outline.search !== null;
        const selection = Object.fromEntries(
          Object.entries(where).filter(([key]) => !Object.hasOwn(subject.params, key)),
        ) as Selection;
        const narrows = Object.keys(selection).length > 0;
        if (
          only !== phase ||
          searching !== (check.metric === 'capacity') ||
          !selects(where, subject) ||
          (searching && narrows)
        ) {
          this.unmatched.set(id, () => section.fail(keys, this.whyUnmatched(check, only, where)));
          return [];
        }
        this.matched.add(id);
        const problem = unmeasurable(check, subject);
        if (check.metric.startsWith(SERIES_PREFIX) && (selection.turn ?? selection.workload) !== undefined)
          section.fail(keys, 'a scraped series cannot be selected by turn or workload');
        if (problem) section.fail(keys, `${problem}, which the phase "${phase}" does not have`);
        const selected = narrows ? { ...check, where: selection } : check;
        if (check.limit.kind !== 'fixed') this.origins.set(selected, (message) => section.fail(keys, message));
        return [selected];
      }),
    );
    if (subject?.outline.search) return checks;
    const guards = checks.filter((check) => limitsShare(check, 'errors') && !check.where);
    const judged = guards.some(({ limit }) => limit.kind === 'fixed' || this.hasBaseline);
    return judged ? checks : [...checks, impliedBy(guards)];
  }

  /** For a plan with no run phase, whose checks nothing else would read. */
  withoutPoints({ document, section }: Block<Pick<PhaseDocument, 'assertions'>>, alreadyFlawed: boolean): void {
    this.checksFor('', undefined, [{ document, section }]);
    if (document.assertions?.length && !alreadyFlawed)
      section.fail('assertions', 'these checks apply to nothing: the plan has no "run" phase');
  }

  reportUnmatched(): void {
    for (const [id, report] of this.unmatched) if (!this.matched.has(id)) report();
  }

  private whyUnmatched({ metric }: Check, phase: string, where: JsonObject): string {
    if (!this.phases.has(phase)) return `there is no run phase named "${phase}". ${suggest(phase, [...this.phases])}`;
    const keys = [...this.sweepKeys, ...SELECTORS];
    const unknown = Object.keys(where).find((key) => !keys.includes(key));
    if (unknown !== undefined) return `"where" cannot select by "${unknown}". ${suggest(unknown, keys)}`;
    if (Object.keys(where).length > 0)
      return `this check selects nothing: no measured point has ${JSON.stringify(where)}`;
    return metric === 'capacity'
      ? '"capacity" needs a phase with a "search"'
      : 'this check applies to no point: a search takes only checks on "capacity", and others under "holds"';
  }
}

export function searchOf(
  section: PlanSection,
  { rate, concurrency, holds, precision = '5%' }: SearchDocument,
  subject: CheckedPoint,
): Search {
  if (!rate === !concurrency) section.fail('search', 'a search needs one of "rate" and "concurrency"');
  const key = rate ? 'rate' : 'concurrency';
  const [min = 1, max = 1] = (['min', 'max'] as const).map((end) =>
    rate ? section.rate(['search', key, end], rate[end]) : (dig(concurrency, end) as number),
  );
  if (min > max) section.fail(['search', key], `min (${min}) is above max (${max})`);
  const share = section.share(['search', 'precision'], precision);
  if (share < 0.001) section.fail(['search', 'precision'], '"precision" must be at least 0.1%');
  const checks = holds.flatMap((text, index) => {
    const keys = ['search', 'holds', index];
    const check = parsed(section, keys, text);
    const problem =
      check &&
      (check.limit.kind !== 'fixed' || check.metric === 'capacity'
        ? 'a search holds each probe to fixed limits'
        : unmeasurable(check, subject));
    if (problem) section.fail(keys, problem);
    return check ?? [];
  });
  // Latencies come from good requests alone, so a server that refuses most of its load would otherwise seem to hold.
  const guarded = checks.some((check) => limitsShare(check, 'errors', 'slo'));
  return { key, min, max, precision: share, holds: guarded ? checks : [...checks, implied('error_rate <= 1%')] };
}
