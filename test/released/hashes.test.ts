// Baselines are paired with runs by `workload_hash`. These values were taken from release 1.0.0, or from the first
// release that had their plan, and must never change. A scenario's change only when the traffic of its file does.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import schema from '../../schemas/plan.schema.json';
import { loadPlan } from '../../src/prepare/load-plan';
import { prepare } from '../../src/prepare/prepare';
import { ROOT, scratch } from '../support/runner';
import RELEASED from './hashes.json';
import { ARRIVALS, FILES, NEWER_WORKLOADS, OTHER_LOADS, SERVERS, WORKLOADS } from './plans';

async function hashesOf(path) {
  const { outline, planFiles } = await prepare(loadPlan(path, { simulate: true }));
  planFiles.dispose();
  return Object.fromEntries(
    outline.phases.map(({ name, points }) => [name, points.map((point) => point.workload_hash)]),
  );
}

function written(phases, workloads = WORKLOADS) {
  const named = Object.entries(phases).map(([name, phase]) => ({ name, server: 'chat', ...phase }));
  const plan = { version: 1, seed: 5, servers: SERVERS, workloads, phases: named };
  return join(scratch({ ...FILES, 'plan.yaml': stringify(plan) }), 'plan.yaml');
}

const LOADS = { ...ARRIVALS, ...OTHER_LOADS };

test('every kind of workload has its released hash', async () => {
  const eachOf = (workloads) =>
    written(Object.fromEntries(Object.keys(workloads).map((run) => [run, { run, sessions: 2 }])), workloads);
  expect(await hashesOf(eachOf(WORKLOADS))).toEqual(RELEASED.workloads);
  expect(await hashesOf(eachOf(NEWER_WORKLOADS))).toEqual(RELEASED.newer);
});

test('every kind of load has its released hash', async () => {
  expect(await hashesOf(written(LOADS))).toEqual(RELEASED.loads);
});

test.for(readdirSync(join(ROOT, 'scenarios')).filter((name) => name.endsWith('.yaml')))(
  '%s has its released hashes',
  async (name) => {
    expect(await hashesOf(join(ROOT, 'scenarios', name))).toEqual(RELEASED.scenarios[name]);
  },
);

test('these plans use every key of a workload and of a load, so a new key cannot be forgotten in the hash', () => {
  const unused = (definition, entries) =>
    Object.keys(schema.definitions[definition].properties).filter(
      (key) => !Object.values(entries).some((entry) => key in entry),
    );
  expect(unused('WorkloadDocument', { ...WORKLOADS, ...NEWER_WORKLOADS })).toEqual([]);
  // These say nothing about the traffic of a `run` phase.
  const others = 'warmup prime flush wait http name server timeout method body expect slo assertions best'.split(' ');
  expect(unused('PhaseDocument', LOADS).sort()).toEqual(others.sort());
});
