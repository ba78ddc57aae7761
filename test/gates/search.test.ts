import fc from 'fast-check';
import { expect, test } from 'vitest';
import { maxProbes } from '../../src/gates/bracket';
import { probeHolds } from '../../src/gates/probe';
import { concludeSearch, nextProbe } from '../../src/gates/search';
import { check, reading } from './summaries';

const SLO = check('slo_rate >= 99%');
const RATE = { key: 'rate', min: 1, max: 200, precision: 0.05, holds: [SLO] };

/** A probe of 20 seconds. */
function probe(load, bad, valid = true) {
  const n = Math.round(load * 20);
  const outside = Math.min(bad, n);
  return { load, valid, readings: [reading(SLO, (n - outside) / n, { n, outside })] };
}
const cliff = (capacity) => (load) => probe(load, load > capacity ? Infinity : 0);

function run(server, search = RATE) {
  const probes = [];
  for (let order = nextProbe(search, probes); order; order = nextProbe(search, probes)) {
    const { load } = order;
    probes.push(server(load, probes.filter((each) => each.load === load).length));
  }
  return { ...concludeSearch(search, probes), loads: probes.map(({ load }) => load), probes };
}

test('climbs, narrows, and confirms both ends', () => {
  expect(run(cliff(37))).toMatchObject({
    loads: [1, 2, 4, 8, 16, 32, 64, 45.3, 38.1, 34.9, 36.5, 38.1, 36.5, 36.5],
    capacity: 36.5,
    bracket: [36.5, 38.1],
    at_least: false,
    limit: 'server',
  });
});

test('the ends of the range', () => {
  expect(run(cliff(0.5))).toMatchObject({ capacity: 0, bracket: [0, 1], at_least: false, limit: 'server' });
  expect(run(cliff(900))).toMatchObject({ capacity: 200, bracket: [200, null], at_least: true, limit: 'max' });
});

test('finds a concurrency exactly', () => {
  for (let capacity = 1; capacity < 20; capacity++) {
    expect(run(cliff(capacity), { ...RATE, key: 'concurrency' }).bracket).toEqual([capacity, capacity + 1]);
  }
});

test.each([1, 3, 20])('%d errors in one early probe do not end the climb', (bad) => {
  for (const unlucky of [1, 2, 8]) {
    const server = (load, before) => (load === unlucky && before === 0 ? probe(load, bad) : cliff(37)(load));
    expect(run(server).capacity).toBe(36.5);
  }
});

test('a server that always fails 5% has no capacity, though small probes cannot show it clearly', () => {
  expect(run((load) => probe(load, Math.round(load))).capacity).toBe(0);
});

test('a check with nothing to count goes by most of its probes', () => {
  const mean = check('ttft.mean < 1s');
  const server = (load, before) => {
    const value = load > 37 ? null : load === 4 && before === 0 ? 5000 : 10;
    return { load, valid: true, readings: [...probe(load, 0).readings, reading(mean, value)] };
  };
  expect(run(server, { ...RATE, holds: [SLO, mean] }).capacity).toBe(36.5);
});

test("the runner's limit is never the server's capacity", () => {
  const upTo = (most, server) => (load) => (load > most ? probe(load, Infinity, false) : server(load));
  expect(run(upTo(37, cliff(900)))).toMatchObject({
    capacity: 36.5,
    bracket: [36.5, null],
    at_least: true,
    limit: 'runner',
  });
  expect(run(upTo(50, cliff(37)))).toMatchObject({ capacity: 36.5, at_least: false, limit: 'server' });
  expect(run(upTo(0, cliff(37)))).toMatchObject({ capacity: null, limit: 'runner', loads: [1, 1] });
  expect(run((load, before) => (load === 8 && before === 0 ? probe(load, 99, false) : cliff(37)(load))).limit).toBe(
    'server',
  );
  expect(probeHolds(probe(8, 0, false))).toBe(false);
});

test('a search that was cut short says so', () => {
  expect(concludeSearch(RATE, [])).toMatchObject({ capacity: null, limit: 'unfinished' });
  expect(concludeSearch(RATE, run(cliff(37)).probes.slice(0, 7))).toEqual({
    capacity: 32,
    bracket: [32, 64],
    at_least: true,
    limit: 'unfinished',
  });
});

test('whatever the probes say, it ends in range and reports only a load that held', () => {
  const answers = fc.infiniteStream(
    fc.tuple(fc.constantFrom(0, 0, 0, 1, 3, Infinity), fc.constantFrom(true, true, true, false)),
  );
  const property = fc.property(
    fc.constantFrom('rate', 'concurrency'),
    fc.integer({ min: 1, max: 9 }),
    fc.nat(300),
    answers,
    (key, min, span, stream) => {
      const search = { ...RATE, key, min, max: min + span };
      const { loads, probes, capacity, bracket, limit } = run((load) => probe(load, ...stream.next().value), search);
      expect(loads.length).toBeLessThanOrEqual(maxProbes(search));
      expect(
        loads.every((load) => load >= min && load <= search.max && (key === 'rate' || Number.isInteger(load))),
      ).toBe(true);
      if (capacity) expect(probes.some((each) => each.load === capacity && probeHolds(each))).toBe(true);
      if (limit === 'server')
        expect(probes.some((each) => each.load === bracket[1] && each.valid && !probeHolds(each))).toBe(true);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});
