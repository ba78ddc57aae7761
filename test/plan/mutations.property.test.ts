import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse as parseYaml, stringify } from 'yaml';
import { InputError } from '../../src/util/errors';
import { runs } from '../support/fuzz';
import { parse, planWith, RUN, SERVER } from './support';

const GOOD = [
  planWith({
    vars: { shape: { in: 4 }, k: 'some-key-1' },
    slo: { ttft: '1s' },
    server: {
      api_key: '${k}',
      headers: { A: 'b' },
      retries: { count: 1 },
      metrics: { interval: '1s' },
      launch: { command: ['a'], env: { B: 1 } },
    },
    workload: {
      input: '${shape.in}',
      turns: { choice: [1, 2] },
      think: { min: '0s', max: '1s' },
      prefix: { tokens: 2 },
      cancel: { share: '1%', after: '1s' },
    },
    phase: {
      rate: 2,
      pace: 'sessions',
      sweep: { shape: [{ in: 1 }, { in: 2 }] },
      before: [{ flush: '${server}' }, { http: '/x' }],
    },
    assertions: ['goodput > 1', { check: 'e2e.p50 < 1s', phase: 'chat', where: { turn: 0, shape: { in: 1 } } }],
  }),
  planWith({
    baseline: { server: 'a' },
    servers: { a: SERVER, b: { protocol: 'sglang', simulate: { itl: '1ms' } } },
    workloads: {
      chat: { mix: { p: 1, f: 2 } },
      p: { prompts: ['a'], template: '{{prompt}}' },
      f: { file: 'f', rows: { from: 1 } },
    },
    phases: [
      { ...RUN, sweep: { server: ['a', 'b'] }, repeat: { min: 3, max: 4 }, assertions: ['e2e.p50 <= baseline + 5%'] },
      {
        run: 'p',
        server: 'a',
        stages: [{ rate: { from: 1, to: 2 }, duration: '1s' }],
        background: [{ run: 'f', rate: 1 }],
      },
      { run: 'f', server: 'b', duration: '1s', search: { rate: { min: 1, max: 2 }, holds: ['e2e.max < 1s'] } },
    ],
  }),
];
const ODD = [
  null,
  true,
  0,
  -1,
  1.5,
  1e300,
  Number.NaN,
  '',
  ' ',
  '0s',
  '${',
  '${k}',
  '${shape}',
  '${env.A}',
  'chat',
  'constructor',
  '\ud800',
  [],
  {},
  [null],
  [[]],
  [{}],
  { toString: 1 },
  RUN,
];
const KEYS = [
  '__proto__',
  'constructor',
  'toString',
  '',
  '<<',
  'x-a',
  'run',
  'wait',
  'sweep',
  'before',
  'mix',
  'name',
  'server',
  'search',
  'stages',
  'min',
  'key',
];

function places(value) {
  if (typeof value !== 'object' || value === null) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...places(value[key])]);
}

function mutated(plan, edits) {
  const copy = structuredClone(plan);
  for (const { at, from, how, odd, key } of edits) {
    const all = places(copy);
    const [[holder, name], [source, sourceName]] = [all[at % all.length], all[from % all.length]];
    const put = (under, value) =>
      Object.defineProperty(holder, under, {
        value: structuredClone(value),
        enumerable: true,
        configurable: true,
        writable: true,
      });
    if (how === 'replace') put(name, odd);
    if (how === 'copy') put(name, source[sourceName]);
    if (how === 'add') put(key, odd);
    if (how === 'rename') put(key, holder[name]);
    if (how === 'rename' || how === 'remove') delete holder[name];
  }
  return stringify(copy);
}

test('the plans that are mutated are good', () => {
  for (const plan of GOOD) expect(parse(stringify(plan)).phases.length).toBe(plan.phases.length);
});

test('a mutated plan is a plan, or an InputError that names a line', { timeout: 0 }, () => {
  const edit = fc.record({
    at: fc.noBias(fc.nat(9999)),
    from: fc.noBias(fc.nat(9999)),
    how: fc.constantFrom('replace', 'replace', 'copy', 'add', 'rename', 'remove'),
    odd: fc.constantFrom(...ODD),
    key: fc.constantFrom(...KEYS),
  });
  const typo = fc.option(fc.tuple(fc.noBias(fc.nat(999)), fc.constantFrom(...'\t\n"\'[{}:&*!|>#-%')), { freq: 2 });
  const property = fc.property(
    fc.constantFrom(...GOOD),
    fc.array(edit, { minLength: 1, maxLength: 2 }),
    typo,
    (good, edits, slip) => {
      const whole = mutated(good, edits);
      const text = slip ? whole.slice(0, slip[0]) + slip[1] + whole.slice(slip[0]) : whole;
      try {
        const plan = parse(text, { env: { A: '3' } });
        expect(plan.phases.length).toBeGreaterThan(0);
        expect(parseYaml(plan.text, { logLevel: 'error' }).version).toBeDefined();
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        expect(error.problems.length).toBeGreaterThan(0);
        for (const { line, message } of error.problems) {
          expect(line).toBeGreaterThan(0);
          expect(message).not.toMatch(/undefined|\[object/);
        }
      }
    },
  );
  fc.assert(property, runs(300));
});
