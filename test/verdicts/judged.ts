// Runs a plan in virtual time, through the runner's own steps, send loop and judging.
import { parsePlan } from '../../src/plan/parse';
import { loadAtProbe } from '../../src/plan/search';
import { pointOf, stepsOf } from '../../src/plan/steps';
import { Summariser } from '../../src/results/summary';
import { isOpenLoop, meanRate } from '../../src/schedule/levels';
import { trial } from '../wire/virtual';

const IDLE = { threads: 1, busy_share: 0, saturated_ms: 0, stalled_ms: 0, longest_stall_ms: 0 };

async function runTrial(plan, step, serverOf) {
  const { parts, params, outline, load: planned } = pointOf(step);
  const [{ server, workload }] = parts;
  const { probe } = step;
  const load = outline.search ? loadAtProbe(planned, outline.search, probe) : planned;
  const { answer, log } = serverOf(server.name);
  const seeds = { seed: plan.seed, trial: step.trial };
  const ranks = server.urls.map(() => 1);
  const { written, result, endedMs } = await trial(answer, { server, workload, load, seeds, ranks, stride: 1000 });
  const named = { phase: step.phase.name, params, point: step.point, trial: step.trial, probe: probe?.load ?? null };
  const chosen = { settle_ms: probe?.spans?.settleMs, confirming: probe?.confirming };
  const offered = { rate: meanRate(load), concurrency: load.concurrency ?? load.users ?? null };
  return {
    start: {
      ...named,
      ...chosen,
      offered,
      measured: true,
      model: null,
      simulated: false,
      traffic: `${step.trial}`,
      open_loop: isOpenLoop(load),
      warnings: [],
    },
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
    log,
  };
}

/** For a plan of one phase. `serverOf` is given a server's name before each trial, and gives its `answer` and its `log`. */
export async function judged(document, serverOf, options = {}) {
  const plan = parsePlan('plan.yaml', JSON.stringify(document), options, {});
  const manifest = {
    ...plan,
    plan: document,
    status: 'completed',
    invocation: {},
    servers: [],
    versions: {},
    warnings: [],
  };
  const summariser = new Summariser((log, { written }) => (log === 'requests' ? written : []), manifest, null);
  const trials = [];
  const walk = stepsOf(plan.phases[0], plan, null);
  for (let next = walk.next(); !next.done; ) {
    trials.push(await runTrial(plan, next.value, serverOf));
    next = walk.next({ measured: summariser.trial(trials.at(-1)), outcome: 'complete' });
  }
  return { summary: summariser.summary(trials), outline: plan.outline.phases[0].points[0], trials };
}
