import { runner, scratch } from '../support/runner';
import { RUN, textOf } from './support';

export const range = (count, make = (index) => index + 1) => Array.from({ length: count }, (_, index) => make(index));
const chain = (first, next) => [first, ...range(30, (index) => next(index))].join('\n');
const doubling = (first, next) =>
  Object.fromEntries([['v0', first], ...range(25, (n) => [`v${n + 1}`, next(`\${v${n}}`)])]);
const sweepOf = (...counts) => Object.fromEntries(counts.map((count, at) => [['rate', 'requests'][at], range(count)]));

export const GRID = { phase: { sweep: sweepOf(100, 100) }, assertions: ['e2e.p50 < 1s'] };

/** Each with the words of its refusal. These are small, and would expand without end. */
export const EXPANDING = {
  aliases: [chain('a0: &a0 [x]', (n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`), '200000 values'],
  merges: [chain('a0: &a0 {x: 1}', (n) => `a${n + 1}: &a${n + 1} {<<: [*a${n}, *a${n}]}`), '200000 values'],
  'many aliases': [`a: &a 1\nb: [${'*a,'.repeat(1001)}]`, '1000 aliases'],
  brackets: [`a: ${'['.repeat(100_000)}`, 'limit of 64'],
  'text in variables': [
    { vars: doubling('x'.repeat(9999), (v) => v + v), workload: { system: '${v25}' } },
    'characters',
  ],
  'lists in variables': [{ vars: doubling(1, (v) => [v, v]), server: { body: { a: '${v25}' } } }, '200000 values'],
  'a phase before itself': [
    { vars: { p: { warmup: 'chat', requests: 1, before: ['${p}'] } }, phases: ['${p}'] },
    'limit of 4',
  ],
  sweep: [{ phase: { sweep: sweepOf(101, 100) } }, '10000 points'],
  multiply: [{ workload: { input: undefined, prompts: ['x'], multiply: 1e12 } }, 'characters'],
};

/** These take a moment to reach their limit. */
export const HEAVY = {
  bytes: [`#${'x'.repeat(5 * 2 ** 20)}`, '4 MiB'],
  tokens: [`a: [${'1,'.repeat(1_500_000)}]`, 'YAML tokens'],
  'stray brackets': ['a: 1\n'.concat(']'.repeat(300_000)), 'not valid YAML'],
  keys: [range(50_000, (n) => `k${n}: 1`).join('\n'), 'unknown key'],
  'text in aliases': [`a: &a ${'x'.repeat(2 ** 20)}\nb: [${'*a,'.repeat(999)}]`, 'characters'],
  'sweeps under a sweep': [
    { phase: { sweep: sweepOf(100), before: [{ warmup: 'chat', sweep: sweepOf(100, 100) }] } },
    '40000 points',
  ],
  'a large part at every point': [
    {
      vars: { n: 1 },
      server: { body: { n: '${n}', ids: range(5000) } },
      phases: [{ ...RUN, sweep: { n: range(5000) } }],
    },
    'over all its points',
  ],
  'swept multiply': [
    {
      vars: { n: 1 },
      workload: { input: undefined, prompts: ['x'.repeat(9999)], multiply: '${n}' },
      phase: { sweep: { n: range(5000) } },
    },
    'over all its points',
  ],
  secrets: [{ server: { body: { all: range(20_000, (n) => ({ password: `secret-${n}` })) } } }, '1000 secrets'],
};

/** The kernel ends it after this much processor time, however busy the machine is. */
export function validateCapped(plan, seconds) {
  return runner(['validate', 'plan.yaml'], {
    cwd: scratch({ 'plan.yaml': textOf(plan) }),
    env: { NODE_OPTIONS: '--max-old-space-size=256' },
    wrap: ['sh', '-c', `ulimit -t ${seconds} && exec "$@"`, 'sh'],
  });
}
