// Runs a plan in virtual time, through the runner's own steps, send loop and judging.
import { loadAtProbe } from '../../src/plan/search';
import { pointOf, stepsOf } from '../../src/plan/steps';
import { isOpenLoop, meanRate } from '../../src/schedule/levels';
import { trial } from '../wire/virtual';
import { IDLE, summariserOf } from '../wire/virtual-summary';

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
  const read = (log, { written }) => (log === 'requests' ? written : []);
  const { plan, summariser } = summariserOf(document, read, { options });
  const trials = [];
  const walk = stepsOf(plan.phases[0], plan, null);
  for (let next = walk.next(); !next.done; ) {
    trials.push(await runTrial(plan, next.value, serverOf));
    next = walk.next({ measured: summariser.trial(trials.at(-1)), outcome: 'complete' });
  }
  return { summary: summariser.summary(trials), outline: plan.outline.phases[0].points[0], trials };
}
