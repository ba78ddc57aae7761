import { describe, expect, test } from 'vitest';
import { compareRuns } from '../../src/gates/compare';
import { capacityHeadline } from '../../src/report/capacity';
import { run, SERVER } from './support';

const costing = (per_hour) => ({ ...SERVER, cost: { per_hour } });
const values = ({ metrics }, ...names) => names.map((name) => metrics[name].value);
const verdicts = ({ assertions }) => assertions.filter(({ implied }) => !implied).map(({ verdict }) => verdict);

describe('a point', () => {
  // One request after another, each of 400 ms, with 200 tokens in and 2 out. At 36 an hour, a second costs 0.01.
  const phase = { requests: 10 };

  test('costs its time', async () => {
    const { point } = await run(phase, { servers: { main: costing(36) } });
    const [cost, request, all, output] = values(
      point,
      'cost',
      'cost_per_request',
      'cost_per_million_tokens',
      'cost_per_million_output_tokens',
    );
    expect([cost, request, output]).toEqual([0.04, 0.004, 2000]);
    expect(all).toBeCloseTo(0.04 / 0.00202, 6);
  });

  test('pays for failed requests, and counts them as nothing served', async () => {
    const { point } = await run(phase, {
      servers: { main: costing(36) },
      server: { fails: ({ index }) => index % 2 === 1 },
    });
    // Five replies, and five refusals of 10 ms.
    expect(values(point, 'cost', 'cost_per_request')).toEqual([0.0205, 0.0041]);
  });

  test('does not share its cost out among turns', async () => {
    const { point } = await run({ sessions: 2 }, { servers: { main: costing(36) }, workload: { turns: 2 } });
    expect(point.by.turn.map((group) => group.metrics.cost_per_request.value)).toEqual([null, null]);
  });

  test('is worse when it is dearer, in a check and in a comparison', async () => {
    const sweep = { ...phase, sweep: { server: ['old', 'new'] }, repeat: 3 };
    const plan = { baseline: { server: 'old' }, assertions: ['cost_per_request <= baseline + 5%', 'cost < 1'] };
    const { summary } = await run(sweep, { ...plan, servers: { old: costing(36), new: costing(40) } });
    expect(verdicts(summary)).toEqual(['pass', 'fail', 'pass']);

    const runs = [];
    for (const [perHour, currency] of [[36], [40], [40, 'eur']]) {
      const { summary: own } = await run({ ...phase, repeat: 3 }, { servers: { main: costing(perHour) }, currency });
      runs.push({ ...own, setting: { ...own.setting, machine: {} } });
    }
    const change = (current) =>
      compareRuns(runs[0], current).points[0].metrics.find(({ metric }) => metric === 'cost_per_request');
    expect(change(runs[1])).toMatchObject({ direction: 'worse' });
    expect(change(runs[2])).toBeUndefined();
  });
});

describe('a search', () => {
  // Eight slots: the ninth user would wait for a whole reply in all, and each second brings 20 replies of 2 tokens.
  const phase = { duration: '20s', search: { users: { min: 2, max: 64 }, holds: ['ttft.max < 60ms'] } };
  const plan = { demand: { users: 3000 }, servers: { main: costing(2.5) } };

  test('gives the replicas and the cost at its capacity', async () => {
    const assertions = [
      'replicas <= 375',
      'replicas < 375',
      'cost_per_million_output_tokens < 18',
      'cost_per_million_output_tokens < 17',
      'capacity >= 8 users',
    ];
    const { search, summary } = await run(phase, { ...plan, assertions });
    expect(search).toMatchObject({ capacity: 8, replicas: 375 });
    expect(search.at_capacity.metrics.cost_per_million_output_tokens.value).toBeCloseTo(2.5 / 3600 / 40e-6, 0);
    expect(verdicts(summary)).toEqual(['pass', 'fail', 'pass', 'fail', 'pass']);
    expect(capacityHeadline(search, 'USD')).toMatch(
      /^One replica serves 8 users \(\d to \d+\) with ttft.max < 60ms, at 200 tokens in and 2 out\. 3,000 users need 375 replicas if evenly balanced, \$938 an hour, \$17\.\d\d for a million output tokens at full load\.$/,
    );
  });

  test('of several URLs says that they are one replica together', async () => {
    const main = { ...costing(2.5), url: ['http://127.0.0.1:1', 'http://127.0.0.1:2'] };
    const { search } = await run(phase, { ...plan, servers: { main } });
    expect(capacityHeadline(search)).toMatch(/^One replica \(all 2 URLs together\) serves 8 users.* \$938 an hour/);
  });

  test('that held at its max gives them as bounds', async () => {
    const search = { users: { min: 2, max: 4 }, holds: ['slo_rate >= 95%'] };
    const found = await run({ ...phase, search }, { ...plan, assertions: ['replicas <= 750', 'replicas <= 400'] });
    expect(verdicts(found.summary)).toEqual(['pass', 'inconclusive']);
    expect(capacityHeadline(found.search, 'EUR')).toMatch(
      /at least 4 users with 95% of first tokens within 300ms.*at most 750 replicas.*€1,875 an hour/,
    );
  });

  test('with no capacity has neither, and checks on them fail', async () => {
    const assertions = ['replicas <= 1000000', 'cost_per_request < 1000'];
    const { search, summary } = await run(phase, { ...plan, assertions, server: { ttft: 100 } });
    expect(search).toMatchObject({ capacity: 0, replicas: null });
    expect(verdicts(summary)).toEqual(['fail', 'fail']);
  });

  test.each([
    [8, 'pass'],
    [4, 'fail'],
    [0, 'fail'],
  ])('of a server with %d slots, against one with 8: %s', async (slots, verdict) => {
    const { summary } = await run(
      { ...phase, sweep: { server: ['old', 'new'] } },
      {
        ...{
          demand: plan.demand,
          noise: '2%',
          baseline: { server: 'old' },
          servers: { old: costing(2.5), new: costing(2.5) },
        },
        assertions: ['replicas <= baseline + 10%', 'cost_per_request <= baseline + 10%'],
        server: (name) => (name === 'old' ? {} : slots > 0 ? { slots } : { ttft: 100 }),
      },
    );
    expect(verdicts(summary)).toEqual([verdict, verdict]);
  });
});
