import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { buildSync } from 'esbuild';
import { describe, expect, test } from 'vitest';
import { renderComparisonHtml, renderHtml } from '../../src/report/html/page';
import {
  chartsIn,
  comparisonOf,
  everything,
  failed,
  figures,
  grid,
  point,
  record,
  repeated,
  runOf,
  served,
  textOf,
} from './html-runs';

const chartOf = (html, title) => chartsIn(html).find((chart) => chart.title.startsWith(title));
const seriesOf = (chart, name) => chart.series.find((series) => series.name === name);

describe('a sweep', () => {
  test('names the best setting, and marks the knee where each runs out of slots', () => {
    const html = renderHtml(runOf({ points: repeated(grid([2, 8, 4], [1, 2, 4, 8, 16])) }));
    expect(textOf(html)).toContain(
      'slots=8 concurrency=8 is best by output_throughput, with 800 tok/s, 100% more than slots=4 concurrency=4.',
    );
    const knees = seriesOf(chartOf(html, 'TTFT p95 against'), 'knee').dots.map(([, , load]) => load);
    expect(knees).toEqual(['concurrency=2', 'concurrency=8', 'concurrency=4']);
  });

  test('a point that failed or is invalid is never the best', () => {
    const points = repeated(grid([4, 8], [2, 4, 8]));
    points[4].valid = false;
    const text = textOf(renderHtml(runOf({ points, assertions: [failed(points[5])] })));
    expect(text).toContain('slots=4 concurrency=4 is best by output_throughput, with 400 tok/s');
    expect(text).toContain('slots=8 concurrency=4 invalid');
  });

  test('one trial is too few to name a winner, however far ahead it is', () => {
    const text = textOf(renderHtml(runOf({ points: grid([2, 8], [8]) })));
    expect(text).toContain('One trial is too few to tell');
    expect(text).not.toContain('is best');
  });

  test('servers at one fixed rate are ranked by latency, since their throughput is what was sent', () => {
    const at = (server, e2e, output_throughput) => {
      const offered = { rate: 8, concurrency: null };
      return point({ server }, figures({ e2e, output_throughput, input_tokens: 10 }), { offered });
    };
    const text = textOf(renderHtml(runOf({ points: repeated([at('slow', 900, 840), at('quick', 300, 790)]) })));
    expect(text).toContain('server=quick is best by e2e.p50, with 300ms, 66.7% less than server=slow.');
  });

  test('a point that had 35 of 77 requests cut off is never the best', () => {
    const cutOff = { ...served(8, 8), counts: { ...served(8, 8).counts, total: 77, ok: 42, unfinished: 35 } };
    const points = repeated([
      point({ slots: 8 }, cutOff),
      point({ slots: 2 }, served(2, 8)),
      point({ slots: 4 }, served(4, 8)),
    ]);
    const text = textOf(renderHtml(runOf({ points })));
    expect(text).toContain('slots=4 is best');
    expect(text).toContain('slots=8: 105 of its 231 requests were cut off.');
  });

  test("a winner at the sweep's edge is said to be there", () => {
    expect(textOf(renderHtml(runOf({ points: repeated(grid([2, 4, 8], [8])) })))).toContain(
      'slots=8 is the highest value that was tried',
    );
    expect(textOf(renderHtml(runOf({ points: grid([8], [1, 2, 4]) })))).toContain(
      'That is the highest load that was tried',
    );
  });

  test('a point with no goodput has still passed its checks', () => {
    const points = repeated([4, 0].map((goodput, slots) => point({ slots }, served(4, 4, { extra: { goodput } }))));
    const text = textOf(renderHtml(runOf({ points })));
    expect(text).toContain('slots=0 is best by goodput, with 4.00 req/s, ahead of slots=1.');
    expect(text).not.toMatch(/only/i);
  });

  test('settings that tie are not ranked, and a server that kept up has no knee', () => {
    const html = renderHtml(runOf({ points: repeated(grid([16, 32], [1, 2, 4])) }));
    expect(textOf(html)).toContain('it is a tie');
    expect(seriesOf(chartOf(html, 'TTFT p95 against'), 'knee')).toBeUndefined();
  });

  test('three pairs of lengths against six concurrencies give one chart, and no winner', () => {
    const points = [128, 1024, 4096].flatMap((input) =>
      [1, 2, 4, 8, 16, 32].map((concurrency) =>
        point(
          { concurrency, shape: { in: input, out: 100 } },
          served(8, concurrency, { extra: { input_tokens: input } }),
        ),
      ),
    );
    const html = renderHtml(runOf({ points }));
    const charts = chartsIn(html).filter(({ title }) => title.includes('each user'));
    expect(charts).toHaveLength(1);
    expect(seriesOf(charts[0], 'shape={in=1024 out=100}').dots.map(([x, y]) => [x, y])).toEqual([
      [100, 100],
      [100, 200],
      [100, 400],
      [100, 800],
      [50, 800],
      [25, 800],
    ]);
    expect(textOf(html)).not.toMatch(/is best|a tie/);
  });

  test('draws the limits of the checks and the SLO', () => {
    const checks = [
      { text: 'ttft.p99 < 2s', metric: 'ttft', stat: 'p99', op: '<', limit: { kind: 'fixed', value: 2000 } },
    ];
    const html = renderHtml(
      runOf({ points: grid([4], [2, 4, 8]) }, { outline: { checks, slo: { chat: { tpot: 50 } } } }),
    );
    expect(chartOf(html, 'TTFT p99 against').rules).toMatchObject([{ value: 2000, label: 'ttft.p99 < 2s' }]);
    expect(chartOf(html, 'TPOT p95 against').rules).toMatchObject([{ value: 50 }]);
  });
});

describe('a point', () => {
  const html = (records, outline = {}) =>
    renderHtml(runOf({ points: [point({}, served(1, 1, { requests: 1000 }))] }, { records: () => records, outline }));
  const steady = Array.from({ length: 1000 }, (_, session) => record(session, { ttft_ms: 100, e2e_ms: 1000 }));

  test('its timeline has the rates of a known load', () => {
    const page = html(steady);
    const middleOf = (title, name) =>
      seriesOf(chartOf(page, title), name)
        .dots.slice(2, -2)
        .map(([, y]) => y);
    for (const open of middleOf('Requests open', 'in flight')) expect(open).toBeCloseTo(10, 2);
    for (const tokens of middleOf('Output tokens per', 'output')) expect(tokens).toBeCloseTo(1000, 0);
    for (const sent of middleOf('Requests per second', 'sent')) expect(Math.abs(sent - 10)).toBeLessThan(1);
  });

  test('its histograms count every ok request from `settle` on, and its slowest are exact', () => {
    const records = steady
      .with(10, record(10, { e2e_ms: 9000 }))
      .with(700, record(700, { status: 'timeout', e2e_ms: 5000 }));
    const page = html(records, { settle_ms: 20_000 });
    const [{ boxes }] = chartsIn(page).find(({ title }) => title === 'TTFT').series;
    expect(boxes.reduce((sum, box) => sum + box[3], 0)).toBe(799);
    expect(textOf(page)).toMatch(/Slowest requests, by End to end [A-Za-z ]+ \w{5}-700 timeout 5.00s/);
  });

  test('its waterfall splits a request into wait, first token and decoding', () => {
    const waterfall = chartOf(
      html([record(0, { due_ms: 100, wait_ms: 400, sent_ms: 500, ttft_ms: 200, e2e_ms: 1200 })]),
      'Waterfall',
    );
    expect(waterfall.series.map(({ name, boxes }) => [name, ...boxes[0].slice(0, 2)])).toEqual([
      ['wait', 100, 500],
      ['to first token', 500, 700],
      ['decoding', 700, 1700],
    ]);
  });

  test('says what is a sample, and takes its figures from the summary', () => {
    const text = textOf(html(steady.map((_, session) => record(session))));
    expect(text).toContain('A random sample of 300 out of 1,000 requests');
    expect(text).toContain('A sample: 50 requests');
    expect(text).toContain('TTFT p50 100ms TTFT p95 150ms');
  });

  test('what was not measured is a dash', () => {
    const points = [point({ rate: 1 }, figures({ ttft: 10 })), point({ rate: 2 }, figures(), { simulated: true })];
    expect(textOf(renderHtml(runOf({ points })))).toContain('rate=1 10.0ms 15.0ms 100 rate=2 simulated – – 100');
  });
});

test('reads each trial once', () => {
  const reads = [];
  const records = (read, trial) => {
    reads.push(`${read.params.concurrency}/${trial}`);
    return [];
  };
  renderHtml(runOf({ points: grid([4], [1, 2, 4]) }, { records }));
  expect(reads.sort()).toEqual(['1/0', '2/0', '4/0']);
});

test('a run with no points gives its error, line by line', () => {
  const html = renderHtml(runOf({ verdict: 'error', error: 'The server died.\nout of memory' }));
  expect(html).toContain('The server died.\nout of memory');
  expect(textOf(html)).toContain('Nothing was measured.');
});

test('says when background load ran beside a phase', () => {
  const plan = {
    phases: [{ run: 'chat', name: 'steady', background: [{ run: 'batch', concurrency: 8 }] }, { run: 'chat' }],
  };
  const points = ['steady', 'chat'].map((phase) => point({}, served(4, 4), { phase }));
  const text = textOf(renderHtml(runOf({ points }, { manifest: { plan } })));
  expect(text.match(/\w+ Beside each trial.*?\]/g)).toEqual([
    expect.stringMatching(/^steady .*run=batch concurrency=8/),
  ]);
});

test('a comparison without intervals does not claim that nothing changed', () => {
  const comparison = { ...comparisonOf('name'), searches: [] };
  comparison.points[0].metrics.shift();
  expect(textOf(renderComparisonHtml(comparison))).toContain('Too little evidence to judge');
});

test('a search and a baseline', () => {
  const html = renderHtml(everything('name'));
  expect(textOf(html)).toContain('One replica serves 4 concurrent requests.');
  expect(seriesOf(chartOf(html, 'Probes in order'), 'load holds').dots.map(([probe, load]) => [probe, load])).toEqual([
    [1, 2],
    [3, 4],
  ]);
  expect(textOf(html)).toContain('100ms 110ms +10% +7% to +13%');
});

test('a shell reads the command back as the same words, without the used --out', () => {
  const words = ['runner', 'my plan.yaml', '--set', `note=it's $HOME; "x" *`, ''];
  const html = renderHtml(runOf({}, { manifest: { command: [...words, '--out', 'dir', '--out=dir'] } }));
  const command = textOf(html.match(/<pre class="command">(.*?)<\/pre>/s)[1]);
  expect(execFileSync('sh', ['-c', `printf '%s\\n' ${command}`], { encoding: 'utf8' })).toBe(`${words.join('\n')}\n`);
});

test('keeps the copyright notice of every package in its script', () => {
  const { metafile } = buildSync({
    entryPoints: ['src/report/html/browser/main.ts'],
    bundle: true,
    write: false,
    metafile: true,
  });
  const bundled = Object.entries(Object.values(metafile.outputs)[0].inputs).filter(
    ([, { bytesInOutput }]) => bytesInOutput > 0,
  );
  const folders = new Set(bundled.flatMap(([path]) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const notices = [...folders].flatMap((folder) => readFileSync(`${folder}/LICENSE`, 'utf8').match(/^Copyright.*/gm));
  const text = textOf(renderHtml(runOf()));
  expect(notices.length).toBeGreaterThan(0);
  expect(notices.filter((notice) => !text.includes(notice))).toEqual([]);
});
