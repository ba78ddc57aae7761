import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseCheck } from '../../src/gates/parse-check';
import { runs } from '../support/fuzz';

test.each([
  ['ttft.p99 < 500ms', 'ttft', 'p99', '<', 500],
  ['  e2e.p99.90<=1m30s ', 'e2e', 'p99.9', '<=', 90_000],
  ['tpot.median\t<\u00a00.05s', 'tpot', 'p50', '<', 50],
  ['ttft.n >= 100', 'ttft', 'n', '>=', 100],
  ['output_tokens.sum == 6400', 'output_tokens', 'sum', '==', 6400],
  ['error_rate <= 0.7%', 'error_rate', null, '<=', 0.007],
  ['success_rate == 1', 'success_rate', null, '==', 1],
  ['goodput >= 20/s', 'goodput', null, '>=', 20],
  ['goodput >= 600/min', 'goodput', null, '>=', 10],
  ['decode_tps.p5 > 30 tokens/s', 'decode_tps', 'p5', '>', 30],
  ['capacity >= 10', 'capacity', null, '>=', 10],
  ['server.vllm:num_preemptions_total.increase == 0', 'server.vllm:num_preemptions_total', 'increase', '==', 0],
  ['server.bytes.max < 1.5e9', 'server.bytes', 'max', '<', 1.5e9],
])('%s', (text, metric, stat, op, value) => {
  expect(parseCheck(text)).toEqual({ text: text.trim(), metric, stat, op, limit: { kind: 'fixed', value } });
});

test.each([
  ['ttft.p95 <= baseline + 5%', 'ratio', 0.05],
  ['goodput >= baseline-150/min', 'difference', -2.5],
  ['capacity >= baseline - 10%', 'ratio', -0.1],
  ['e2e.max <= baseline + 200%', 'ratio', 2],
  ['tpot.p50 <= baseline + 2ms', 'difference', 2],
  ['error_rate <= baseline + 1pp', 'difference', 0.01],
  ['ttft.mean < baseline', 'ratio', 0],
])('%s', (text, kind, change) => {
  expect(parseCheck(text).limit).toEqual({ kind, change });
});

test.each(
  [
    ['tftt.p99 < 1s', 'Did you mean "ttft"?'],
    ['constructor < 1', 'Unknown metric'],
    ['ttft.meen < 1s', 'Did you mean "mean"?'],
    ['ttft.p999 < 1s', 'p99.9'],
    ['ttft < 1s', 'needs a statistic'],
    ['goodput.mean > 1', 'single value'],
    ['ttft.p99 < 500', 'a duration with its unit'],
    ['ttft.p99 < 5%', 'a duration with its unit'],
    ['ttft.n > 5ms', 'a plain number'],
    ['error_rate < 5', 'a share'],
    ['goodput > 20ms', 'a rate'],
    ['output_tokens.max < 20/s', 'a number of tokens'],
    ['ttft.p99 <= baseline + 1pp', '5% or 2ms'],
    ['error_rate <= baseline + 0.01', '5% or 1pp'],
    ['goodput >= baseline - 5', '5% or 2/s'],
    ['goodput >= baseline * 0.9', '+ or -'],
    ['goodput >= baseline - 100%', 'leaves nothing'],
    ['ttft.p50 == baseline', 'Use <= or >='],
    ['error_rate = 0', 'Unknown operator "="'],
    ['1s < ttft.p99 < 2s', 'one comparison'],
    ['', 'one comparison'],
    ['server.x{a}.max < 1', 'no labels'],
    ['server.x.increse < 1', 'Did you mean "increase"?'],
    [`ttft.p99 < ${'9'.repeat(400)}ms`, 'a duration'],
    [`ttft.p99 < 1${' '.repeat(5_000_000)}x`, 'at most 500 characters'],
  ].map(([text, problem]) => ({ text, problem })),
)('refuses a check with: $problem', ({ text, problem }) => {
  expect(parseCheck(text).problem).toContain(problem);
});

test('any text gives a sound check or a printable problem', { timeout: 0 }, () => {
  const oneOf = (...words) =>
    fc.oneof({ weight: 6, arbitrary: fc.constantFrom(...words) }, fc.string({ unit: 'binary', maxLength: 4 }));
  const nearlyChecks = fc
    .tuple(
      oneOf('ttft.p99', 'itl.p0.001', 'e2e.n', 'error_rate', 'goodput', 'capacity', 'server.a:b.max', '__proto__.n'),
      oneOf('<', ' <= ', '>', ' >= ', '=='),
      oneOf('', '', 'baseline', 'baseline + ', 'baseline-'),
      oneOf('0', '1', '.5', '100', '1e400', '-1', '9'.repeat(320)),
      oneOf('', 'ms', 's', '%', 'pp', '/min'),
    )
    .map((parts) => parts.join(''));
  const isSound = (text) => {
    const parsed = parseCheck(text);
    if ('problem' in parsed) return expect(parsed.problem).toMatch(/^\P{Cc}+$/u) && undefined;
    expect(Number.isFinite(parsed.limit.value ?? parsed.limit.change)).toBe(true);
    if (parsed.limit.kind === 'ratio') expect(parsed.limit.change).toBeGreaterThan(-1);
    expect(parseCheck(parsed.text).limit).toEqual(parsed.limit);
  };
  fc.assert(fc.property(fc.oneof(nearlyChecks, fc.string({ unit: 'binary' })), isSound), runs(3000));
});
