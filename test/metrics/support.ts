import { parseCheck } from '../../src/gates/parse-check';
import { summarisePoint } from '../../src/metrics/summarise';

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** A request that ended well: sent when due, its first token after 200 ms, and 50 more 20 ms apart. */
export function ok(due, fields = {}) {
  return {
    ...unsent(due),
    status: 'ok',
    attempts: 1,
    sent_ms: due + (fields.wait_ms ?? 0) + (fields.lag_ms ?? 0),
    wait_ms: 0,
    lag_ms: 0,
    ttft_ms: 200,
    time_to_answer_ms: 200,
    tpot_ms: 20,
    e2e_ms: 1200,
    itl_ms: new Array(50).fill(20),
    input_tokens: 100,
    output_tokens: 51,
    cached_tokens: null,
    token_source: 'server',
    ...fields,
  };
}

export function unsent(due, fields = {}) {
  const labels = { phase: 'p', params: {}, trial: 0, measured: true, session: 0, turn: 0, workload: 'chat', url: 'a' };
  return { ...labels, status: 'not_sent', attempts: 0, due_ms: due, ...fields };
}

export const NO_STREAM = { ttft_ms: null, time_to_answer_ms: null, tpot_ms: null, itl_ms: undefined };

export function failed(due, fields = {}) {
  const nothing = { input_tokens: null, output_tokens: null, token_source: undefined };
  return ok(due, { ...NO_STREAM, ...nothing, status: 'http_error', error: '500', ...fields });
}

export function embedding(due, fields = {}) {
  return ok(due, { ...NO_STREAM, workload: 'embed', e2e_ms: 100, output_tokens: null, ...fields });
}

/** `records`: a list, or a function that gives them afresh. Sending stops at the last send unless it is told. */
export function trial(records, { sending, scrapes = [], start = {}, end = {}, client = {} } = {}) {
  const sending_ms = sending ?? Math.max(0, ...records.map((record) => record.sent_ms ?? 0));
  const health = { threads: 1, busy_share: 0.1, saturated_ms: 0, stalled_ms: 0, longest_stall_ms: 0, ...client };
  const ended = { outcome: 'complete', sending_ms, length_ms: sending_ms, skipped_arrivals: 0, warnings: [] };
  return {
    start: { phase: 'p', params: {}, trial: 0, open_loop: false, exact_lengths: false, warnings: [], ...start },
    end: end && { ...ended, client: health, ...end },
    records: typeof records === 'function' ? records : () => records,
    scrapes: () => scrapes,
  };
}

/** A check is its text, or its text and a selection. */
export function measured(trials, { checks = [], slo, ...outline } = {}) {
  const parsed = checks.map((check) => [check].flat()).map(([text, where]) => ({ ...parseCheck(text), where }));
  const plain = { params: {}, search: null, settle_ms: null, window_ms: null, stages: [], workload_hash: '' };
  return summarisePoint([trials].flat(), { ...plain, checks: parsed, slo: slo ? { chat: slo } : {}, ...outline }, 50);
}

export const summed = (trials, outline?) => measured(trials, outline).summary;

/** The single values of a point, trial or group, by name. */
export function singles({ metrics }) {
  return Object.fromEntries(Object.entries(metrics).map(([name, metric]) => [name, metric.value]));
}
