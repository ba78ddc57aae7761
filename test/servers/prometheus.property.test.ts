import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parsePrometheus } from '../../src/servers/prometheus';

const seconds = Number(process.env.RUNNER_FUZZ_SECONDS);
/** The two properties share the time. */
const runs = seconds > 0 ? { numRuns: Infinity, interruptAfterTimeLimit: seconds * 500 } : { numRuns: 400, seed: 1 };

test.each([
  [
    'ranks of one batch once',
    'sglang_q{tp_rank="0",dp_rank="0"} 3\nsglang_q{tp_rank="1",dp_rank="0"} 3\nsglang_q{tp_rank="0",dp_rank="1"} 4',
    { 'sglang:q': 7 },
  ],
  [
    'a total without its parts',
    'sglang:num_queue_reqs{priority=""} 5\nsglang:num_queue_reqs{priority="1"} 2\nsglang:num_queue_reqs{priority="2"} 3',
    { 'sglang:num_queue_reqs': 5 },
  ],
  [
    "a GPU's power once for its MIG instances",
    ['0",GPU_I_ID="1', '0",GPU_I_ID="2', '1'].map((labels) => `DCGM_FI_DEV_POWER_USAGE{gpu="${labels}"} 50`).join('\n'),
    { DCGM_FI_DEV_POWER_USAGE: 100 },
  ],
  [
    'the mean of shares',
    'DCGM_FI_DEV_GPU_UTIL{gpu="0"} 20\nDCGM_FI_DEV_GPU_UTIL{gpu="1"} 40',
    { DCGM_FI_DEV_GPU_UTIL: 30 },
  ],
  [
    'no bucket or quantile',
    'a_bucket{le="1"} 1\na{quantile="0.5"} 2\na_created 9\na_sum 1.5e+3\na_count 4',
    { a_sum: 1500, a_count: 4 },
  ],
  ['only finite numbers', 'a NaN\nb +Inf\nc 0x10\nd\ne{x="1"} 1e308\ne{x="2"} 1e308\nf{x="1 2', {}],
])('takes %s', (_name, text, expected) => {
  expect(parsePrometheus(text)).toEqual(expected);
});

test('reads what the format allows', { timeout: 0 }, () => {
  const blanks = fc.constantFrom('', ' ', '\t', '  ');
  const labelValue = fc.string({
    unit: fc.constantFrom('a', '"', '\\', '\n', '}', '{', ',', ' ', '#', '=', 'é', '\u2028'),
  });
  const sample = fc.record({
    name: fc.constantFrom('a', 'a_total', 'vllm:b', '__proto__', 'constructor'),
    labels: fc.array(labelValue, { maxLength: 3 }),
    value: fc.integer(),
    exponent: fc.boolean(),
    blank: blanks,
    comma: fc.constantFrom('', ','),
    end: fc.constantFrom('\n', '\r\n', ' 1700000000000\n', '\n\n# HELP a 1\n'),
  });
  const lineOf = ({ name, labels, value, exponent, blank, comma, end }, index) => {
    const quoted = [index, ...labels].map(
      (text) => `"${String(text).replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`,
    );
    const pairs = quoted.map((text, at) => `${blank}l${at}${blank}=${blank}${text}${blank}`);
    return `${blank}${name}${blank}{${pairs.join(',')}${comma}}${blank} ${exponent ? value.toExponential() : value}${end}`;
  };
  const sumsUp = (samples) => {
    const sums = new Map();
    for (const { name, value } of samples) sums.set(name, (sums.get(name) ?? 0) + value);
    expect(Object.entries(parsePrometheus(samples.map(lineOf).join('')))).toEqual([...sums]);
  };
  fc.assert(fc.property(fc.array(sample), sumsUp), runs);
});

test('any text gives finite numbers under sound names, and spoils no later line', { timeout: 0 }, () => {
  const piece = fc.constantFrom('a', 'b="', '{', '}', '"', '\\', ',', ' ', '\t', '\n', '1', '.', 'e308', '-', '#');
  const isSound = (text) => {
    const values = parsePrometheus(`${text}\nthe:last:line 7`);
    expect(values['the:last:line']).toBe(7);
    for (const [name, value] of Object.entries(values))
      expect(/^[\w:]+$/.test(name) && Number.isFinite(value)).toBe(true);
  };
  fc.assert(
    fc.property(fc.oneof(fc.string({ unit: piece, size: 'medium' }), fc.string({ unit: 'binary' })), isSound),
    runs,
  );
});

test('lines of a megabyte are passed over', () => {
  const long = (text) => text.repeat(2 ** 20);
  const lines = [`a{${long(' ')}!`, `a{b="${long('\\')}`, `a ${long('1')}x`, `a${long(' ')}x`, `a{b="c"${long(' ')}!`];
  expect(parsePrometheus(lines.join('\n'))).toEqual({});
});
