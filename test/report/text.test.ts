import { stripVTControlCharacters } from 'node:util';
import stringWidth from 'string-width';
import { describe, expect, it } from 'vitest';
import { formatChange, formatShare, formatValue } from '../../src/core/format';
import { renderText } from '../../src/report/text';
import { AWKWARD, CHAT, check, figures, point, search, summary, summaryWith, sweep } from './fixtures';

const render = (input, width = 80) => renderText(input, { color: false, width });
const squeezed = (text) => text.replace(/ +/g, ' ');
const prose = (text) => text.replace(/\s+/g, ' ');

describe('numbers', () => {
  it.each([
    [61.23, 'ms', '61.2ms'],
    [999.6, 'ms', '1.00s'],
    [150_000, 'ms', '2m30s'],
    [19_366.4, 'tokens/s', '19,366 tok/s'],
    [0.0004, 'requests/s', '0.000400 req/s'],
    [null, 'ms', '–'],
    [Number.NaN, 'share', '–'],
  ])('writes %s %s as %s', (value, unit, text) => {
    expect(formatValue(value, unit)).toBe(text);
  });

  it('never rounds one failure in a million to none or all', () => {
    expect([0, 1e-6, 0.051, 1 - 1e-6, 1].map(formatShare)).toEqual(['0%', '0.0001%', '5.1%', '99.9999%', '100%']);
  });

  it('tells a ratio from percentage points', () => {
    expect([formatChange(0.01, 'ratio', 'share'), formatChange(-0.01, 'difference', 'share')]).toEqual(['+1%', '-1pp']);
  });
});

describe('the summary as text', () => {
  it('gives one point in full, with the verdict last', () => {
    const text = squeezed(render(summary()));
    expect(text).toContain('100 of 100 ok · success rate 100%');
    expect(text).toContain('8.00 req/s · 4,400 tok/s in · 563 tok/s out');
    expect(text).toContain('55,000 in · 7,040 out');
    expect(text).toContain('TTFT 55.0ms 50.0ms 100ms 150ms');
    expect(text).toContain('End to end 770ms 700ms 1.40s 2.10s');
    expect(text).toContain('Tok/s per request 99.0 90.0 180 270');
    expect(text).not.toMatch(/Goodput|Cache|GPU|Wait|Model load|simulat/);
    expect(text).toMatch(/\nPASS 1 of 1 check passed.\n$/);
  });

  it('adds the figures that apply only to some runs', () => {
    const more = { goodput: 7, slo_rate: 0.9, cache_hit_rate: 0.5, planned_cache_hit_rate: 0.8, retry_rate: 0.02 };
    const rare = { wait: 20, model_load: 3000, gpu_utilization: 0.75, gpu_memory: 8000, joules_per_token: 0.4 };
    const warnings = [{ code: 'estimated_tokens', message: 'No usage.' }];
    const points = [point({ ...CHAT, ...more, ...rare }, { warnings, simulated: true })];
    const text = squeezed(render(summary({ points, simulated: true })));
    for (const part of [
      '7.00 req/s · 90%',
      'hit rate 50% · 80% at most by the plan',
      '2% retried',
      'slot 22.0ms',
      'load 3.30s',
    ]) {
      expect(text).toContain(part);
    }
    expect(text).toContain('75% busy · 8,000 MiB · 0.400 J');
    expect(text).toContain('7,040 out · estimated');
    expect(text).toMatch(/\(simulated\)\n$/);
  });

  it('shows a dash for what was not measured', () => {
    const failed = point({ counts: { timeout: 5 }, success_rate: 0 }, { params: { rate: 3 } });
    const text = squeezed(render(summary({ points: [...sweep(2), failed] })));
    expect(text).toContain('\n 3 – – – – – – – –\n');
    expect(squeezed(render(summary({ points: [failed] })))).toContain('Tokens – in · – out');
  });

  it.each([60, 80, 200])('gives every point of a sweep its latencies in %i columns', (width) => {
    const text = squeezed(render(summary({ points: sweep(4) }), width));
    expect(text).toMatch(/\n 4 .*220ms 200ms 400ms 600ms/);
    expect(text).toMatch(/\n 4 .*770ms 700ms 1.40s 2.10s/);
    expect(text).toMatch(/\n 4 .*8.00 4,400 563/);
  });

  it('breaks a point down only by what it has several of', () => {
    const turn = [0, 1].map((index) => ({
      turn: index,
      ...figures({ ttft: 80 - 60 * index, cache_hit_rate: 0.9 * index }),
    }));
    const by = { ...point().by, turn, url: [{ url: 'http://only', ...figures(CHAT) }] };
    const text = squeezed(render(summary({ points: [point(CHAT, { by })] })));
    expect(text).toContain('\n 1 100 22.0ms 20.0ms 60.0ms 90%');
    expect(text).not.toContain('only');
  });

  it("does not pass off the runner's limit as the server's capacity", () => {
    expect(squeezed(render(summary({ searches: [search()] })))).toMatch(/Capacity: 15 req\/s.*20 req\/s[\s\S]*20 no/);
    const searches = [search({ at_least: true, limit: 'runner' })];
    const text = prose(render(summary({ searches, verdict: 'inconclusive' })));
    expect(text).toContain('Capacity: at least 15 req/s. The runner reached its own limit');
    expect(text).toContain("INCONCLUSIVE A search ended before it found the server's limit.");
  });

  it('folds a warning that many points share, and keeps a different one', () => {
    const warnings = (index) => [
      { code: 'few_samples', message: index === 9 ? 'None at all.' : `Only ${index} samples.` },
    ];
    const text = prose(render(summary({ points: sweep(10, (index) => ({ warnings: warnings(index) })) })));
    expect(text.match(/Only \d samples/g)).toHaveLength(1);
    expect(text).toContain('steady rate=1 and 8 more points');
    expect(text).toContain('None at all.');
  });

  it('puts a failure before any number of passes, with the digits that made it fail', () => {
    const passes = Array.from({ length: 50 }, (_, index) => check({ check: `e2e.p${index + 1} < 1s` }));
    const failure = check({ check: 'ttft.p99 <= 500ms', value: 500.2, verdict: 'fail', explanation: 'Too slow.' });
    const text = prose(render(summary({ verdict: 'fail', assertions: [...passes, failure] })));
    expect(text).toMatch(/Checks ─+ ✗ ttft.p99 <= 500ms 500.2 ?ms steady Too slow./);
    expect(text).toContain('FAIL 1 of 51 checks failed.');
  });

  it.each([30, 80, 132].flatMap((width) => [1, 5].map((points) => [width, points])))(
    'keeps any text within %i columns and free of control codes, with %i points',
    (width, points) => {
      const input = summaryWith(AWKWARD.repeat(3), points);
      const text = render(input, width);
      expect(text.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
      expect(Math.max(...text.split('\n').map((line) => stringWidth(line)))).toBeLessThanOrEqual(width);
    },
  );

  it('says the same in colour', () => {
    const colored = renderText(summary({ points: sweep(3) }), { color: true, width: 80 });
    expect(colored).toContain('\u001b[32m');
    expect(stripVTControlCharacters(colored)).toBe(render(summary({ points: sweep(3) })));
  });
});
