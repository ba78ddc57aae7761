import { basename } from 'node:path';
import { version } from '../../package.json';
import { everyLoadPhase, type Load, type Traffic } from '../core/plan';
import type { Warning } from '../core/summary';
import { hasConversations, loadOf, probeAt } from '../prepare/extent';
import type { Prepared } from '../prepare/prepare';
import { levelsOf, requestLimit } from '../schedule/levels';
import { leaderSendsAlone } from '../trial/team';
import { InputError } from '../util/errors';
import { distinct } from '../util/lists';

/** Every shard finds this for itself, so none needs to be told. */
export class Unsplittable extends InputError {}

interface SharedLoad extends Traffic {
  phase: string;
  searched?: string;
}

/** The loads that this many shards would split. A search stands here at its lowest probe. */
function sharedLoads({ plan, planFiles }: Prepared, count: number): SharedLoad[] {
  return everyLoadPhase(plan.phases).flatMap(({ name: phase, kind, points }) =>
    points.flatMap((point) => {
      const { search } = point.outline;
      const load = loadOf(point, kind, probeAt(point, 'min'), planFiles);
      if (leaderSendsAlone(kind, load, count)) return [];
      return [{ ...point, load, searched: search?.key }, ...point.background].map((each) => ({ ...each, phase }));
    }),
  );
}

/** The numbers that are dealt out among the shards, by their keys in the plan. */
function placesOf(load: Load): { key: string; size: number }[] {
  return levelsOf(load)
    .flatMap(({ cap, users }) => [
      { key: 'concurrency', size: cap },
      { key: load.users === undefined ? 'concurrency' : 'users', size: users },
    ])
    .filter(({ size }) => size > 0 && size < Infinity);
}

function obstacles({ load, searched }: SharedLoad, conversations: boolean, count: number): string[] {
  const needed = Math.min(count, load.sessions, requestLimit(load));
  const rules: [boolean, string][] = [
    [load.pace === 'turns', '"pace: turns" picks from one set of ready sessions. Use "pace: sessions"'],
    [
      conversations && requestLimit(load) < Infinity,
      '"requests" with several turns is one count over all sessions. Stop by "sessions" or "duration"',
    ],
    [
      load.maxErrors !== undefined && 'count' in load.maxErrors && load.maxErrors.count > 0,
      '"max_errors" as a count above 0 is one count over all requests. Give 0, or a share such as 5%',
    ],
    ...placesOf(load).map(({ key, size }): [boolean, string] => [
      size < needed,
      `${key === searched ? `the search starts at a "${key}" of ${size}, which` : `a "${key}" of ${size}`} leaves a shard no place for its sessions. Make it at least ${count}`,
    ]),
  ];
  return rules.filter(([broken]) => broken).map(([, reason]) => reason);
}

/** Throws unless this many shards would together send just what one machine would. */
export function requireSplittable(prepared: Prepared, count: number): void {
  const problems = sharedLoads(prepared, count).flatMap((shared) =>
    obstacles(shared, hasConversations(shared, prepared.planFiles), count).map((reason) => ({
      ...shared.place,
      message: `the phase "${shared.phase}" cannot be split over ${count} shards: ${reason}`,
    })),
  );
  if (problems.length > 0) throw new Unsplittable(distinct(problems));
}

/** Shards get equal numbers of sessions. With unequal numbers of places, some work through theirs sooner. */
export function splitWarnings(prepared: Prepared, count: number): Warning[] {
  const measured = prepared.plan.phases.filter((phase) => phase.kind === 'run').map((phase) => phase.name);
  const uneven = sharedLoads(prepared, count).filter(({ phase, load, searched }) => {
    const counted = Math.min(load.sessions, requestLimit(load)) < Infinity;
    const fixedShares = counted || levelsOf(load).some((level) => level.users === 0);
    const unequal = (searched ?? 'rate') !== 'rate' || placesOf(load).some(({ size }) => size % count !== 0);
    return measured.includes(phase) && fixedShares && unequal;
  });
  return [...new Set(uneven.map(({ phase }) => phase))].map((phase) => ({
    code: 'uneven_shares',
    message: `In "${phase}", concurrency or users is not always a multiple of the ${count} shards. Those with fewer places take longer over their sessions, so for part of a trial fewer requests may be open than the plan says.`,
  }));
}

/** All that settles what a shard sends, but for the leader's orders. Each key names its thing for an error message. */
export type Fingerprint = Record<string, string>;

export function fingerprintOf({ plan, planFiles }: Prepared): Fingerprint {
  // By their order, since machines may keep the same files in different places.
  const files = Object.entries(planFiles.hashes).map(([path, hash], at) => [
    `file ${at + 1} (${basename(path)})`,
    hash,
  ]);
  return {
    'version of runner': version,
    plan: plan.hashes.plan,
    'value of a variable, from --set or the environment': plan.hashes.resolved,
    '--seed': String(plan.seed),
    '--only': plan.options.only ?? '',
    '--simulate': String(plan.options.simulate ?? false),
    ...Object.fromEntries(files),
  };
}

export function firstDifference(own: Fingerprint, other: Fingerprint): string | undefined {
  return Object.keys({ ...own, ...other }).find((key) => own[key] !== other[key]);
}
