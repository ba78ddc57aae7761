import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatDuration, parseDuration, parseRate, parseShare } from '../../src/util/units';
import { runs } from '../support/fuzz';

test('units read what was written, and any text gives a sound number or nothing', { timeout: 0 }, () => {
  const pieces = fc.constantFrom('0', '1', '.5', '9'.repeat(320), '-', 'e9', ' ', 'ms', 's', 'm', 'min', 'h', '%', '/');
  const anyText = fc.oneof(fc.string({ unit: pieces }), fc.string({ unit: 'binary' }));
  const property = fc.property(fc.nat(99), fc.nat(59), fc.nat(59), fc.nat(999), anyText, (h, m, s, ms, text) => {
    const total = ((h * 60 + m) * 60 + s) * 1000 + ms;
    expect(parseDuration(`${h}h${m}m${s}s${ms}ms`)).toBe(total);
    expect(parseDuration(`${s}.${String(ms).padStart(3, '0')}s`)).toBe(s * 1000 + ms);
    expect(parseDuration(String(ms))).toBeUndefined();
    expect(Math.abs(parseDuration(formatDuration(total)) - total)).toBeLessThanOrEqual(total / 100);
    expect([parseRate(`${ms * 60}/min`), parseRate(`${ms}/s`), parseRate(String(ms))]).toEqual([ms, ms, ms]);
    expect(parseShare(`${ms}%`)).toBe(ms <= 100 ? ms / 100 : undefined);
    for (const value of [parseDuration(text), parseRate(text), parseShare(text)])
      expect(value === undefined || (Number.isFinite(value) && value >= 0)).toBe(true);
    expect(parseShare(text) ?? 0).toBeLessThanOrEqual(1);
  });
  fc.assert(property, runs(1000));
});
