// Single requests: a view of one, and a table of several.

import { formatCount, formatValue } from '../../core/format';
import { distributionNamed } from '../../core/metrics/lookup';
import { DISTRIBUTIONS } from '../../core/metrics/table';
import type { Slo } from '../../core/outline';
import { sampleOf } from '../../core/overshoot';
import { isError, longestGap, type ReplyTimings, type RequestRecord, type Status } from '../../core/record';
import { referenceOf } from '../../core/reference';
import type { PointSummary, RequestRef } from '../../core/summary';
import { badge, clip, type Fragment, facts, type HtmlColumn, html, type Markup, note, table } from './markup';

type Place = Pick<RequestRef, 'trial' | 'session' | 'turn'>;

export function referenceIn({ phase, params }: PointSummary, { trial, session, turn }: Place): string {
  return referenceOf({ phase, params, trial, session, turn });
}

export function showHint(reference: string): Markup {
  return note(
    html`<code>runner show DIR ${reference}</code> tells more of a request, and of what else was in flight. DIR is this run's directory.`,
  );
}

function statusBadge(status: Status): Markup {
  return badge(status === 'ok' ? 'plain' : isError(status) ? 'bad' : 'warn', status);
}

/** Nothing for what was not measured, so that it takes no room. */
const time = (ms: number | null | undefined): Fragment => typeof ms === 'number' && formatValue(ms, 'ms');
const count = (amount: number | null | undefined): Fragment => typeof amount === 'number' && formatCount(amount);

function timeAgainst(ms: number | null | undefined, limit: number | undefined): Fragment {
  return typeof ms === 'number' && limit !== undefined && ms > limit
    ? html`${time(ms)} ${badge('bad', `over the SLO of ${time(limit)}`)}`
    : time(ms);
}

function ownTimes(record: RequestRecord, slo: Slo = {}): Markup {
  const { due_ms, sent_ms, wait_ms, lag_ms = 0, attempts } = record;
  return facts(
    [
      sent_ms === undefined ? ['Due at', time(due_ms)] : ['Sent at', time(sent_ms)],
      [DISTRIBUTIONS.wait.label, time(wait_ms || null)],
      [DISTRIBUTIONS.lag.label, lag_ms >= 5 && time(lag_ms)],
      ['Connecting', time(record.connect_ms)],
      [DISTRIBUTIONS.ttft.label, timeAgainst(record.ttft_ms, slo.ttft)],
      [DISTRIBUTIONS.tpot.label, timeAgainst(record.tpot_ms, slo.tpot)],
      ['Longest gap', time(longestGap(record))],
      [DISTRIBUTIONS.e2e.label, timeAgainst(record.e2e_ms, slo.e2e)],
      ['Tokens in', count(record.input_tokens)],
      ['Cached', count(record.cached_tokens)],
      ['Tokens out', count(record.output_tokens)],
      ['Attempts', attempts > 1 && count(attempts)],
      ['Finish reason', clip(record.finish_reason ?? '', 60)],
      ['Caveats', clip(record.caveats?.join(', ') ?? '')],
      ['Row', clip(record.id ?? '', 80)],
      ["Server's id", clip(record.server_request_id ?? '', 80)],
    ],
    'inline',
  );
}

function serverTimes(timings: ReplyTimings): Markup {
  const { drafted, accepted } = timings;
  return facts(
    [
      ['Engine queue', time(timings.queue_ms)],
      ['Engine prefill', time(timings.prefill_ms)],
      ['Engine decoding', time(timings.decode_ms)],
      ['In the server', time(timings.total_ms)],
      ['Preemptions', count(timings.preemptions)],
      ['Draft tokens accepted', drafted !== undefined && `${formatCount(accepted)} of ${formatCount(drafted)}`],
    ],
    'inline',
  );
}

/** `value` is what the check measured of it. Without its record, the summary still gives that and its status. */
export function requestView(
  point: PointSummary,
  ref: RequestRef,
  value: Fragment,
  record: RequestRecord | undefined,
  slo: Record<string, Slo> = {},
): Markup {
  const { workload, stage, url } = record ?? {};
  const place = [
    `trial ${ref.trial}, session ${ref.session}, turn ${ref.turn}`,
    point.by.workload.length > 1 && workload,
    stage && `stage ${stage}`,
    point.by.url.length > 1 && url,
  ];
  return html`<li class="request"><div class="check"><code><b>${referenceIn(point, ref)}</b></code>${statusBadge(ref.status)}${value}
    <span class="subject">${clip(place.filter(Boolean).join(', '), 240)}</span></div>
    ${record?.error && html`<p>${clip(record.error, 600)}</p>`}
    ${record && [ownTimes(record, slo[record.workload]), record.engine && serverTimes(record.engine)]}`;
}

/** `metric` is the distribution that the requests were chosen by, and gets the first column of figures. */
export function requestTable(point: PointSummary, records: RequestRecord[], metric: string | undefined): Fragment {
  const times = [...new Set([metric, 'ttft', 'tpot', 'e2e'])].flatMap((name): HtmlColumn<RequestRecord>[] => {
    const distribution = distributionNamed(name ?? '');
    if (!distribution) return [];
    const cell = (record: RequestRecord): Fragment => {
      const value = sampleOf(distribution, record);
      const bound = value !== undefined && value !== distribution.sample(record);
      return value !== undefined && `${bound ? 'over ' : ''}${formatValue(value, distribution.unit)}`;
    };
    return [{ title: distribution.perGap ? 'Longest gap' : distribution.label, cell }];
  });
  const columns: HtmlColumn<RequestRecord>[] = [
    { title: 'Request', words: true, cell: (record) => html`<code>${referenceIn(point, record)}</code>` },
    { title: 'Status', words: true, cell: ({ status }) => status },
    ...times,
    { title: 'Trial', cell: ({ trial }) => point.trials.length > 1 && trial },
    { title: 'Sent at', cell: ({ sent_ms }) => time(sent_ms) },
    { title: 'Tokens in', cell: ({ input_tokens }) => count(input_tokens) },
    { title: 'Tokens out', cell: ({ output_tokens }) => count(output_tokens) },
    { title: 'Engine queue', cell: ({ engine }) => time(engine?.queue_ms) },
    { title: 'Engine prefill', cell: ({ engine }) => time(engine?.prefill_ms) },
    { title: 'Id', words: true, cell: ({ id, server_request_id }) => clip(id ?? server_request_id ?? '', 60) },
    { title: 'Error', words: true, cell: ({ error }) => error && html`<span class="prose">${clip(error, 160)}</span>` },
  ];
  return table(records, columns, { source: 'requests.jsonl' });
}
