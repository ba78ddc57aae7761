// How often the gates and the search are right, on simulated experiments whose truth is known. See docs/gates.md.
import type { Search } from '../src/core/outline';
import type { CheckVerdict } from '../src/core/summary';
import { judge } from '../src/gates/judge';
import { needsMoreTrials } from '../src/gates/repeats';
import { concludeSearch, nextProbe, type Probe } from '../src/gates/search';
import { keyOf, type Random, randomBelow, randomFrom, randomNormal } from '../src/util/random';
import { check, measured, NEW, OLD, outline, phase, point, reading, trial } from '../test/gates/summaries';

export interface CalibrationLine {
  line: string;
  measured: string;
  target: string;
  met: boolean;
}

const TRIAL_NOISE = 0.02;
/** Both trials of a pair meet the same traffic, which moves them alike. */
const TRAFFIC_NOISE = 0.15;
const STRAY_ERRORS = 0.003;
const PROBE_SECONDS = 20;
const WAIT_LIMIT_SECONDS = 0.5;
const SLO = check('slo_rate >= 99%');
const SEARCH: Search = { key: 'rate', min: 1, max: 200, precision: 0.05, holds: [SLO] };

/** One run of a phase in which the new build takes `slowdown` times as long in each of `checkCount` metrics. */
function gateExperiment(
  random: Random,
  slowdown: number,
  checkCount: number,
): { verdicts: CheckVerdict[]; trials: number } {
  const names = Array.from({ length: checkCount }, (_, index) => `ttft.p${95 - index}`);
  const checks = names.map((name) => check(`${name} <= baseline + 5%`));
  const plan = outline([phase([OLD, NEW], checks, { repeat: { min: 5, max: 20 } })]);
  const points = [point(OLD, []), point(NEW, [])];
  let trials = 0;
  do {
    const level = 100 * Math.exp(TRAFFIC_NOISE * randomNormal(random));
    for (const side of points) {
      const typical = side.params === NEW ? level * slowdown : level;
      const values = names.map((name) => [name, typical * Math.exp(TRIAL_NOISE * randomNormal(random))]);
      side.trials.push(trial(trials, Object.fromEntries(values)));
    }
    trials++;
  } while (needsMoreTrials(plan, 'main', points, null));
  const results = judge({
    outline: plan,
    points: points.map((side) => measured(side, checks)),
    searches: [],
    stored: null,
  });
  return { verdicts: results.map((result) => result.verdict), trials };
}

/** Poisson arrivals, served first come first served by `slots` servers with exponential service times. */
interface Queue {
  slots: number;
  serviceSeconds: number;
}

/** The steady-state share of requests that wait too long, by Erlang's C formula. */
function shareLate({ slots, serviceSeconds }: Queue, rate: number): number {
  const busy = rate * serviceSeconds;
  let blocked = 1;
  for (let slot = 1; slot <= slots; slot++) blocked = (busy * blocked) / (slot + busy * blocked);
  const waits = blocked / (1 - (busy / slots) * (1 - blocked));
  return waits * Math.exp(-(slots / serviceSeconds - rate) * WAIT_LIMIT_SECONDS);
}

/** The rate at which 99% of requests are neither late nor stray errors. No simulation is involved. */
function trueCapacity(queue: Queue): number {
  let [low, high] = [0, queue.slots / queue.serviceSeconds];
  while (high - low > 1e-6) {
    const rate = (low + high) / 2;
    if ((1 - STRAY_ERRORS) * (1 - shareLate(queue, rate)) >= 0.99) low = rate;
    else high = rate;
  }
  return low;
}

/** Starts with an idle queue, as a real probe does. */
function probeQueue({ slots, serviceSeconds }: Queue, load: number, random: Random): Probe {
  const exponential = (mean: number): number => -Math.log(1 - random()) * mean;
  const freeAt = new Array<number>(slots).fill(0);
  let [n, outside] = [0, 0];
  for (let now = exponential(1 / load); now < PROBE_SECONDS; now += exponential(1 / load)) {
    const soonest = Math.min(...freeAt);
    const start = Math.max(now, soonest);
    freeAt[freeAt.indexOf(soonest)] = start + exponential(serviceSeconds);
    n++;
    if (random() < STRAY_ERRORS || start - now > WAIT_LIMIT_SECONDS) outside++;
  }
  return { load, valid: true, readings: [reading(SLO, n > 0 ? (n - outside) / n : null, { n, outside })] };
}

function searchExperiment(random: Random): { truth: number; error: number; probes: number } {
  const queue = { slots: 8 + randomBelow(random, 25), serviceSeconds: 0.2 + 0.6 * random() };
  const probes: Probe[] = [];
  for (let load = nextProbe(SEARCH, probes); load !== null; load = nextProbe(SEARCH, probes)) {
    probes.push(probeQueue(queue, load, random));
  }
  const truth = trueCapacity(queue);
  return { truth, error: (concludeSearch(SEARCH, probes).capacity ?? 0) / truth - 1, probes: probes.length };
}

export function calibrate(experiments: number): CalibrationLine[] {
  const repeat = <Result>(name: string, experiment: (random: Random) => Result): Result[] =>
    Array.from({ length: experiments }, (_, index) => experiment(randomFrom(keyOf('calibration', name, index))));
  const share = (outcomes: boolean[]): number => outcomes.filter(Boolean).length / outcomes.length;
  const percent = (value: number): string => `${(value * 100).toFixed(1)}%`;
  const average = (values: number[]): string => (values.reduce((a, b) => a + b) / experiments).toFixed(1);
  const gate = (line: string, slowdown: number, checks: number): { fail: number; pass: number; trials: string } => {
    const runs = repeat(line, (random) => gateExperiment(random, slowdown, checks));
    return {
      fail: share(runs.map((run) => run.verdicts.includes('fail'))),
      pass: share(runs.map((run) => run.verdicts.every((verdict) => verdict === 'pass'))),
      trials: `${average(runs.map((run) => run.trials))} trials`,
    };
  };
  const atLimit = (line: string, checks: number): CalibrationLine => {
    const { fail, trials } = gate(line, 1.05, checks);
    return {
      line,
      measured: `any fail ${percent(fail)}, in ${trials}`,
      target: 'any fail at most 6%',
      met: fail <= 0.06,
    };
  };

  const same = gate('No change', 1, 1);
  const slower = gate('10% slower', 1.1, 1);
  const searches = repeat('search', searchExperiment);
  const shareNear = (runs: typeof searches): number => share(runs.map(({ error }) => Math.abs(error) <= 0.15));
  const near = shareNear(searches);
  const nearWhenSlow = shareNear(searches.filter(({ truth }) => truth < 10));
  const errors = searches.map(({ error }) => error).sort((a, b) => a - b);
  const [low, median, high] = [0.05, 0.5, 0.95].map((rank) =>
    percent(errors[Math.floor(rank * experiments)] as number),
  );
  return [
    {
      line: 'No change',
      measured: `fail ${percent(same.fail)}, pass ${percent(same.pass)}, in ${same.trials}`,
      target: 'fail at most 1%, pass at least 95%',
      met: same.fail <= 0.01 && same.pass >= 0.95,
    },
    {
      line: '10% slower',
      measured: `fail ${percent(slower.fail)}, in ${slower.trials}`,
      target: 'fail at least 95%',
      met: slower.fail >= 0.95,
    },
    atLimit('Exactly at the limit, 1 check', 1),
    atLimit('Exactly at the limit, 20 checks', 20),
    {
      line: 'Search on a queue of known capacity, 0.3% stray errors',
      measured: `within 15% ${percent(near)} (${percent(nearWhenSlow)} under 10/s), in ${average(searches.map(({ probes }) => probes))} probes; error p5 ${low}, median ${median}, p95 ${high}`,
      target: 'within 15% at least 90%',
      met: near >= 0.9,
    },
  ];
}
