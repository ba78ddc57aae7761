// Seeded regressions whose cause is known, each made just strong enough to worsen a checked figure by 15% to 100%.
import { figureOf, metricNamed } from '../../src/core/metrics/lookup';
import { parseSubject } from '../../src/gates/parse-check';
import { keyOf, randomFrom } from '../../src/util/random';
import { summaryOf } from './virtual-run';

const [LEAST, MOST] = [0.15, 1];
const FIGURES = [
  'ttft.p50',
  'ttft.p95',
  'tpot.p50',
  'tpot.p95',
  'itl.p99',
  'e2e.p50',
  'e2e.p95',
  'request_throughput',
  'goodput',
];
const ROOMY_BATCH = 64;

/** Each takes a strength from 0 to 1. `seen` is the baseline's point. */
const FAULTS = {
  prefill: (strength, { prefill_speed }) => ({ prefill_speed: prefill_speed / (1 + 3 * strength) }),
  decode: (strength, { itl }) => ({ itl: `${(Number.parseFloat(itl) * (1 + 1.5 * strength)).toFixed(3)}ms` }),
  batch_limit(strength, { decode_slowdown }, seen) {
    const max_batch = Math.max(1, Math.round(seen.metrics.peak_concurrency.value * (1 - 0.8 * strength)));
    // A step of a given size costs what it did.
    return { max_batch, decode_slowdown: (decode_slowdown * Math.max(1, max_batch - 1)) / (ROOMY_BATCH - 1) };
  },
  kv_cache(strength, _server, { metrics }) {
    const each = metrics.input_tokens.mean + metrics.output_tokens.mean;
    const longest = metrics.input_tokens.max + metrics.output_tokens.max;
    return {
      kv_tokens: Math.max(longest + 1, Math.round(metrics.peak_concurrency.value * each * (1 - 0.8 * strength))),
    };
  },
  cache_misses: (strength, _server, _seen, { prefix }) => ({ cache_size: Math.floor(prefix * (1 - strength)) }),
  outside_engine: (strength, _server, { metrics }) => ({ delay: strength * metrics.e2e.mean }),
  longer_replies: (strength) => ({ replies: 1 + 1.5 * strength }),
  errors: (strength) => ({ errors: 0.5 * strength }),
};
export const KINDS = Object.keys(FAULTS);

function draw(random, kind, closed, options) {
  const between = (low, high) => low * (high / low) ** random();
  const pick = (items) => items[Math.floor(random() * items.length)];
  const [input, output, itl, prefillMs] = [between(200, 2000), between(24, 120), between(5, 30), between(10, 120)].map(
    Math.round,
  );
  const prefix = kind === 'cache_misses' || random() < 0.25 ? Math.round(input * between(0.3, 0.8)) : 0;
  const server = {
    ...options,
    ttft: `${pick([5, 20, 40])}ms`,
    itl: `${itl}ms`,
    prefill_speed: Math.round((1000 * (input - prefix)) / prefillMs),
    max_batch: ROOMY_BATCH,
    decode_slowdown: between(0.3, 2),
    prefill_stall: pick([0, 0.5, 1]),
    jitter: pick([0, 0.05, 0.15]),
  };
  // An open loop keeps the engine's prefill busy for a tenth to a half of the time, with at most about 24 streams.
  const rate = Math.min((1000 * between(0.1, 0.5)) / prefillMs, 16_000 / (output * itl));
  const size = closed ? { users: Math.round(between(4, 32)) } : { rate };
  const load = {
    seed: random(),
    requests: 150,
    input,
    output,
    prefix,
    spread: pick([0, 0.3, 0.6]),
    tellsKv: random() < 0.5,
    ...size,
  };
  return { load, server, figure: pick(FIGURES) };
}

/** Two runs of one build differ a little in every speed. */
function drifted(server, random) {
  const drift = () => 1 + 0.04 * (random() - 0.5);
  return {
    ...server,
    itl: `${(Number.parseFloat(server.itl) * drift()).toFixed(3)}ms`,
    prefill_speed: server.prefill_speed * drift(),
  };
}

/** Undefined if this kind of fault cannot worsen the drawn figure by that much, or the check did not fail. */
function attempt(random, kind, closed, options) {
  const { load, server, figure } = draw(random, kind, closed, options);
  const subject = parseSubject(figure);
  const [seen] = summaryOf(load, { ...server, scraped: false }, { trials: 1 }).points;
  const { ttft, tpot } = seen.metrics;
  const slo = { ttft: `${Math.ceil(1.2 * ttft.p95)}ms`, tpot: `${(1.2 * tpot.p95).toFixed(1)}ms` };
  const lower = metricNamed(subject.metric).better === 'lower';
  const worsening = (old, current) => (figureOf(current, subject) / figureOf(old, subject)) ** (lower ? 1 : -1) - 1;
  const [old] = summaryOf(load, { ...server, scraped: false }, { trials: 1, slo }).points;
  const later = drifted(server, random);
  const broken = (strength) => ({ ...later, ...FAULTS[kind](strength, later, seen, load) });
  const worseningAt = (strength) =>
    worsening(old, summaryOf(load, { ...broken(strength), scraped: false }, { trials: 1, slo, side: 'new' }).points[0]);
  const wanted = LEAST * (MOST / LEAST) ** random();
  let [low, high] = [0, 1];
  if (!(worseningAt(high) >= LEAST)) return undefined;
  for (let step = 0; step < 5; step++) {
    const middle = (low + high) / 2;
    if (worseningAt(middle) < wanted) low = middle;
    else high = middle;
  }
  const baseline = summaryOf(load, server, { slo });
  const assertions = [`${figure} ${lower ? '<= baseline +' : '>= baseline -'} 5%`, 'error_rate <= 100%'];
  const summary = summaryOf(load, broken(high), { slo, assertions, baseline, side: 'new' });
  const size = worsening(baseline.points[0], summary.points[0]);
  const [{ verdict, cause }] = summary.assertions;
  if (verdict !== 'fail' || size < LEAST || size > MOST) return undefined;
  return {
    kind,
    closed,
    figure,
    size,
    cause,
    load,
    server: broken(high),
    old: baseline.points[0],
    current: summary.points[0],
  };
}

/** The kinds take turns, as open and closed loops do. `options` are the `model`, and whether it is `scraped`. */
export function regression(seed, options) {
  const random = randomFrom(keyOf('regression', seed));
  const kind = KINDS[seed % KINDS.length];
  // Failures are quick, so they leave a closed loop's throughput as it was.
  const closed = kind !== 'errors' && Math.floor(seed / KINDS.length) % 2 === 1;
  for (;;) {
    const found = attempt(random, kind, closed, options);
    if (found) return found;
  }
}

export function outcomeOf({ kind, cause }) {
  return cause.kind === kind ? 'right' : cause.kind === 'unknown' ? 'unknown' : 'wrong';
}
