// Searches and sweeps in virtual time, through the runner's own steps, send loop and judging.
import { DONE, delta, usage } from '../support/frames';
import { judged } from '../verdicts/judged';
import { stream, whole } from '../wire/virtual';

/**
 * First come, first served, with `slots` at a time. A request takes `ttft` to its first token and `rest` more to its
 * end, so the server can do `slots` in that time. One that would wait for longer than `patience` is dropped unserved.
 */
export function queue({
  slots = 8,
  ttft = 50,
  rest = 350,
  patience = Infinity,
  fails = (_call) => false,
  hangs = (_call) => false,
} = {}) {
  const freeAt = new Array(slots).fill(0);
  const answer = (call) => {
    if (fails(call)) return whole({ error: 'out of memory' }, { status: 500 });
    const slot = freeAt.indexOf(Math.min(...freeAt));
    const wait = Math.max(0, freeAt[slot] - call.at);
    if (hangs(call) || wait > patience) return [];
    freeAt[slot] = call.at + wait + ttft + rest;
    const last = delta({ content: ' w' }, 'length') + usage(200, 2) + DONE;
    return stream([
      [wait + ttft, delta({ content: ' w' })],
      [wait + ttft + rest, last],
    ]);
  };
  return { answer, log: () => [] };
}

export const SERVER = { protocol: 'openai-chat', url: 'http://127.0.0.1:1' };

/** `server` has the settings of `queue`, or gives them for a server's name. */
export async function run(phase, { workload = {}, server = {}, ...plan } = {}) {
  const document = {
    version: 1,
    slo: { ttft: '300ms' },
    servers: { main: SERVER },
    workloads: { chat: { input: 8, output: 2, ...workload } },
    phases: [{ run: 'chat', ...phase }],
    ...plan,
  };
  const { summary, trials } = await judged(document, (name) =>
    queue(typeof server === 'function' ? server(name) : server),
  );
  return { summary, trials, search: summary.searches[0], point: summary.points[0], ranking: summary.rankings[0] };
}
