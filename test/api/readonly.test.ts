// Nothing changes a plan after it is loaded, and a copy of it serves as well as the original.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { FILES, WORKLOADS } from '../released/plans';
import { mock } from '../support/mock';
import { ROOT, scratch } from '../support/runner';

const { loadPlan, runPlan } = await import(pathToFileURL(join(ROOT, 'dist/api.js')).href);

/** Frozen at every depth. Unlike a structured clone, it holds two objects where the original held one twice. */
function frozenCopy(value) {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return Object.freeze(value.map(frozenCopy));
  return Object.freeze(Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, frozenCopy(inner)])));
}

function emptyOut(value) {
  if (typeof value !== 'object' || value === null) return;
  for (const key of Object.keys(value)) {
    emptyOut(value[key]);
    delete value[key];
  }
}

async function planFor(server) {
  const { lengths, prefixed, listed, table, chats, pictured, plain, mixed } = WORKLOADS;
  const plan = {
    version: 1,
    salt: 'fixed',
    max_lag: '30s',
    vars: { size: 8, top_k: 1 },
    servers: { main: { ...server.entry, preflight: true, body: { top_k: '${top_k}' } } },
    workloads: { lengths, prefixed, listed, table, chats, pictured, plain, mixed, sized: { input: '${size}' } },
    assertions: [{ check: 'error_rate < 100%', phase: 'chats' }],
    phases: [
      { prime: 'prefixed' },
      { run: 'chats', before: [{ warmup: 'table', requests: 1 }, { wait: '1ms' }], repeat: 2 },
      { run: 'sized', requests: 2, sweep: { size: [8, 16], top_k: [1, 2] } },
      { run: 'mixed', requests: 9, slo: { ttft: '30s' } },
      { run: 'pictured', requests: 1 },
      { run: 'lengths', requests: 2, search: { concurrency: { min: 1, max: 2 }, holds: ['e2e.max < 30s'] } },
    ],
  };
  const folder = scratch({ ...FILES, 'plan.yaml': stringify(plan) });
  return { plan: loadPlan(join(folder, 'plan.yaml'), { set: ['size=[8, 12]'] }), folder };
}

test('a frozen copy of a plan runs twice, and sends what the original does', async () => {
  const server = await mock();
  const { plan, folder } = await planFor(server);
  const frozen = frozenCopy(plan);
  const runs = [];
  for (const each of [plan, frozen, frozen]) {
    const { summary, manifest } = await runPlan(each, { out: join(folder, `out-${runs.length}`), workers: 1 });
    expect([manifest.status, manifest.error, summary.points.length, summary.searches.length]).toEqual([
      'completed',
      null,
      7,
      1,
    ]);
    // Preflight's requests are among these, and they would be repeated for a server that was taken for two.
    const sent = server.posts.splice(0).map(({ body }) => JSON.stringify(body));
    runs.push({ outline: manifest.outline, sent: sent.sort() });
  }
  expect(runs.slice(1)).toEqual([runs[0], runs[0]]);
});

test('what a run hands back shares nothing with its plan', async () => {
  const { plan, folder } = await planFor(await mock());
  const before = frozenCopy(plan);
  const events = [];
  const run = await runPlan(plan, { out: join(folder, 'out'), workers: 1, onEvent: (event) => events.push(event) });
  emptyOut([run, events]);
  expect(plan).toEqual(before);
});
