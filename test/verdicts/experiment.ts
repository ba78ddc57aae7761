// Runs a drawn plan against a drawn server in virtual time, through the runner's own steps, send loop and judging,
// and holds the verdict against the server's log.
import { keyOf, randomFrom } from '../../src/core/random';
import { parsePlan } from '../../src/plan/parse';
import { loadAtProbe } from '../../src/plan/point';
import { pointOf, stepsOf } from '../../src/plan/steps';
import { Summariser } from '../../src/results/summary';
import { isOpenLoop } from '../../src/schedule/levels';
import { trial } from '../wire/virtual';
import { drawPlan, SENDING_MS } from './plans';
import { BEHAVIOURS, drawServer, pick, serverFor } from './server';
import { clearlyFails, trueValue } from './truth';

const IDLE = { threads: 1, busy_share: 0, saturated_ms: 0, stalled_ms: 0, longest_stall_ms: 0 };

async function runTrial(plan, step, way, random) {
  const { parts, params, outline, load: planned } = pointOf(step);
  const [{ server, workload }] = parts;
  const { probe } = step;
  const load = outline.search ? loadAtProbe(planned, outline.search, probe) : planned;
  const { answer, log } = serverFor(server.name === 'old' ? {} : way, random);
  const seeds = { seed: plan.seed, trial: step.trial };
  const { written, result, endedMs } = await trial(answer, { server, workload, load, seeds, stride: 1000 });
  const fromMs = outline.settle_ms ?? 0;
  // An arrival from the first half of a trial that has not reached the server by its end was never served.
  const dropped = written.filter(
    ({ status, due_ms }) => status === 'not_sent' && due_ms !== null && due_ms >= fromMs && due_ms < SENDING_MS / 2,
  );
  const fates = [...log().filter(({ at }) => at >= fromMs), ...dropped.map(() => ({ ok: false }))];
  const named = { phase: step.phase.name, params, point: step.point, trial: step.trial, probe };
  return {
    start: { ...named, measured: true, traffic: `${step.trial}`, open_loop: isOpenLoop(load), warnings: [] },
    end: {
      outcome: 'complete',
      sending_ms: result.sendingMs,
      length_ms: endedMs,
      skipped_arrivals: result.skippedArrivals,
      skipped_at_cap: result.skippedAtCap,
      client: IDLE,
      warnings: [],
    },
    written,
    fates,
  };
}

async function runPlan(plan, way, random) {
  const manifest = { ...plan, status: 'completed', invocation: {}, servers: [], versions: {}, warnings: [] };
  const summariser = new Summariser((log, { written }) => (log === 'requests' ? written : []), manifest, null);
  const trials = [];
  const walk = stepsOf(plan.phases[0], plan, null);
  for (let next = walk.next(); !next.done; ) {
    trials.push(await runTrial(plan, next.value, way, random));
    next = walk.next({ measured: summariser.trial(trials.at(-1)), outcome: 'complete' });
  }
  return { summary: summariser.summary(trials), trials };
}

/** Each check that the server's log clearly fails, and whether the runner passed it. */
function clearFailures(plan, { summary, trials }) {
  const { checks, search, slo } = plan.outline.phases[0].points[0];
  const fatesOf = (picks) => trials.filter(({ start }) => picks(start)).flatMap(({ fates }) => fates);
  if (search) {
    // To report a capacity is to pass the checks at that load.
    const [{ capacity }] = summary.searches;
    const loads = [...new Set(trials.map(({ start }) => start.probe))];
    return loads.flatMap((load) =>
      search.holds
        .filter((check) =>
          clearlyFails(
            fatesOf(({ probe }) => probe === load),
            check,
            check.limit.value,
            slo.chat,
          ),
        )
        .map(({ text }) => ({ check: `${text} at ${load}`, passed: capacity === load })),
    );
  }
  const [old, own] = [true, false].map((isOld) => fatesOf(({ params }) => (params.server === 'old') === isOld));
  const limitOf = (check) => {
    const { kind, value, change } = check.limit;
    if (kind === 'fixed') return value;
    return kind === 'ratio' ? trueValue(old, check) * (1 + change) : trueValue(old, check) + change;
  };
  return checks
    .filter((check) => clearlyFails(own, check, limitOf(check), slo.chat))
    .map(({ text }) => ({
      check: text,
      passed: summary.assertions.find((result) => result.check === text).verdict === 'pass',
    }));
}

/** Its number alone decides an experiment. A third have a healthy server. */
export async function experiment(number) {
  const random = randomFrom(keyOf('verdicts', number));
  const { kind, loose, plan: document } = drawPlan(random);
  const way = drawServer(random, pick(random, ['healthy', 'healthy', ...BEHAVIOURS]), SENDING_MS);
  const plan = parsePlan('plan.yaml', JSON.stringify(document), {}, {});
  const run = await runPlan(plan, way, random);
  return { number, kind, loose, way, document, summary: run.summary, failures: clearFailures(plan, run) };
}

export async function experiments(count, first = 0) {
  const tally = { clearFailures: {}, wrongPasses: [], healthy: 0, healthyNotPassed: [] };
  for (let number = first; number < first + count; number++) {
    const { loose, way, summary, failures } = await experiment(number);
    tally.clearFailures[way.behaviour] = failures.length + (tally.clearFailures[way.behaviour] ?? 0);
    for (const { check, passed } of failures) if (passed) tally.wrongPasses.push(`${number}: ${check}`);
    if (way.behaviour !== 'healthy' || !loose) continue;
    tally.healthy++;
    if (summary.verdict !== 'pass') tally.healthyNotPassed.push(number);
  }
  return tally;
}
