import { formatCount, formatShare, formatValue } from '../../core/format';
import { titleOf } from '../../core/metrics/lookup';
import { DISTRIBUTION_NAMES, DISTRIBUTIONS, type DistributionName } from '../../core/metrics/table';
import type { Group, PointSummary, TrialSummary } from '../../core/summary';
import { otherOutcomes } from '../figures';
import type { SentRecord } from './digest';
import { badge, clip, type Fragment, folded, type HtmlColumn, html, table } from './markup';
import { figureColumns } from './measures';

const STATS = ['mean', 'min', 'p50', 'p90', 'p95', 'p99', 'max'] as const;
const GROUP_KEYS = ['stage', 'workload', 'url', 'turn', 'window'] as const;

export function titled(title: string, content: Fragment): Fragment {
  return content && html`<h3>${title}</h3>${content}`;
}

export function distributionTable({ metrics }: PointSummary): Fragment {
  const names = DISTRIBUTION_NAMES.filter((name) => metrics[name].max);
  return table(names, [
    { title: 'Metric', words: true, cell: (metric) => titleOf({ metric, stat: null }) },
    { title: 'Samples', cell: (name) => formatCount(metrics[name].n) },
    ...STATS.map(
      (stat): HtmlColumn<DistributionName> => ({
        title: stat,
        cell: (name) => formatValue(metrics[name][stat], metrics[name].unit),
      }),
    ),
  ]);
}

export function errorTable({ counts, errors }: PointSummary): Fragment {
  if (counts.ok === counts.total) return null;
  return [
    html`<p>Of ${formatCount(counts.total)}: ${otherOutcomes(counts).join(', ')}.</p>`,
    table(errors, [
      { title: 'Count', cell: ({ count }) => formatCount(count) },
      { title: 'Status', words: true, cell: ({ status }) => badge('bad', status) },
      {
        title: 'Message',
        words: true,
        cell: ({ message, url }) =>
          html`<span class="prose">${clip(message)}</span>${url && html`<small>${clip(url)}</small>`}`,
      },
    ]),
  ];
}

export function slowestTable(records: SentRecord[]): Fragment {
  return table(
    records,
    [
      {
        title: 'Request',
        words: true,
        cell: ({ trial, session, turn }) => `trial ${trial} session ${session} turn ${turn}`,
      },
      { title: 'Id', words: true, cell: ({ id, server_request_id }) => clip(id ?? server_request_id ?? '', 60) },
      { title: 'Status', words: true, cell: ({ status }) => status },
      { title: 'Sent at', cell: ({ sent_ms }) => formatValue(sent_ms, 'ms') },
      { title: DISTRIBUTIONS.e2e.label, cell: ({ e2e_ms }) => formatValue(e2e_ms, 'ms') },
      { title: DISTRIBUTIONS.ttft.label, cell: ({ ttft_ms }) => formatValue(ttft_ms, 'ms') },
      { title: DISTRIBUTIONS.tpot.label, cell: ({ tpot_ms }) => formatValue(tpot_ms, 'ms') },
      { title: 'Input', cell: ({ input_tokens }) => formatValue(input_tokens, 'tokens') },
      { title: 'Output', cell: ({ output_tokens }) => formatValue(output_tokens, 'tokens') },
    ],
    { source: 'requests.jsonl' },
  );
}

export function groupTables({ by }: PointSummary): Fragment {
  return GROUP_KEYS.filter((key) => by[key].length > 1).map((key) => {
    const name: HtmlColumn<Group> = { title: key, words: true, cell: (group) => clip(String(group[key]), 80) };
    return titled(`By ${key}`, table(by[key], [name, ...figureColumns(by[key])], { bytes: 12_000 }));
  });
}

export function trialTable({ trials }: PointSummary): Fragment {
  const columns: HtmlColumn<TrialSummary>[] = [
    {
      title: 'Trial',
      words: true,
      cell: ({ trial, valid, complete }) =>
        html`<span>${trial}</span>${!valid && badge('warn', 'invalid')}${!complete && badge('warn', 'incomplete')}`,
    },
    ...figureColumns(trials),
    {
      title: 'Skipped arrivals',
      cell: ({ skipped_arrivals }) => skipped_arrivals > 0 && formatCount(skipped_arrivals),
    },
    { title: 'Runner busy', cell: ({ client }) => formatShare(client?.busy_share) },
    { title: 'Longest stall', cell: ({ client }) => formatValue(client?.longest_stall_ms, 'ms') },
  ];
  return table(trials, columns, { bytes: 12_000 });
}

export function serverTable({ server }: PointSummary): Fragment {
  const rows = Object.entries(server);
  const stats = (['mean', 'max', 'increase'] as const).map(
    (stat): HtmlColumn<(typeof rows)[number]> => ({ title: stat, cell: ([, series]) => formatCount(series[stat]) }),
  );
  return (
    rows.length > 0 &&
    folded(
      'Every series scraped from the server',
      table(rows, [{ title: 'Series', words: true, cell: ([name]) => clip(name, 120) }, ...stats], { bytes: 8000 }),
    )
  );
}
