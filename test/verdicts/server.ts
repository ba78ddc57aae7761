// A server in virtual time that misbehaves in a chosen way, and logs what it did, or would have done, with each request.
import { randomNormal } from '../../src/util/random';
import { DONE, delta, event, usage } from '../support/frames';
import { broken, END, head, whole } from '../wire/virtual';

export const BEHAVIOURS = ['healthy', 'hanging', 'shedding', 'buffering', 'slowing', 'empty', 'dying'];

/** What a healthy server takes. */
export const TTFT_MS = 50;
export const TPOT_MS = 20;

const between = (random, low, high) => low + random() * (high - low);
export const pick = (random, choices) => choices[Math.floor(random() * choices.length)];

/** `sendingMs` is how long a trial sends, so that what goes wrong in the middle of one can be placed. */
export function drawServer(random, behaviour, sendingMs) {
  const share = between(random, 0.05, 0.7);
  const fromMs = between(random, 0.1, 0.8) * sendingMs;
  const ways = {
    healthy: [{}],
    hanging: [{ hangs: share }, { hangs: share, midStream: true }, { hangs: 1, fromMs }],
    shedding: ['status', 'frame', 'finish'].map((refusal) => ({ sheds: share, refusal })),
    buffering: [Infinity, 2, 4].flatMap((buffer) =>
      [1, share].map((buffered) => ({ buffer, buffered, slower: between(random, 1, 10) })),
    ),
    slowing: [{ slots: pick(random, [1, 2, 3, 4]) }, { slower: between(random, 3, 30), fromMs }, { slowShare: share }],
    empty: [0, 1, 200].map((claims) => ({ empties: share, claims })),
    dying: ['refused', 'status', 'silent'].map((death) => ({ death, fromMs })),
  };
  return { behaviour, ...pick(random, ways[behaviour]) };
}

const REFUSAL_MS = 40;
const NEVER = { ttft: Infinity, tpot: Infinity, e2e: Infinity, ok: false, never: true };
const FAILED = { ok: false };
const REFUSALS = {
  status: whole({ error: 'busy' }, { status: 503, at: REFUSAL_MS }),
  frame: whole(event({ error: { message: 'busy', code: 503 } }) + DONE, { at: REFUSAL_MS }),
  finish: whole(delta({}, 'content_filter') + usage(8, 0) + DONE, { at: REFUSAL_MS }),
};
const DEATHS = {
  refused: [FAILED, [[REFUSAL_MS, broken('connection', 'ECONNREFUSED')]]],
  status: [FAILED, whole({ error: 'engine dead' }, { status: 500, at: REFUSAL_MS })],
  silent: [NEVER, []],
};
const TOKEN = Buffer.from(delta({ content: ' w' }));

/**
 * The server for one trial. It works on whether or not the client stays, so the log has every request's whole fate.
 * A retry replaces the entry of the attempt before it, and its times run from the first.
 */
export function serverFor(way, random) {
  const entries = new Map();
  const freeAt = new Array(way.slots ?? 0).fill(0);

  const serve = (at, tokens) => {
    const afflicted = at >= (way.fromMs ?? 0);
    const hit = (share = 0) => afflicted && random() < share;
    if (afflicted && way.death) return DEATHS[way.death];
    if (hit(way.sheds)) return [FAILED, REFUSALS[way.refusal]];
    const slower = hit(way.slowShare) ? 20 : afflicted ? (way.slower ?? 1) : 1;
    const tpot = slower * TPOT_MS * Math.exp(0.05 * randomNormal(random));
    let ttft = slower * TTFT_MS * Math.exp(0.2 * randomNormal(random));
    if (way.slots) {
      const slot = freeAt.indexOf(Math.min(...freeAt));
      ttft += Math.max(0, freeAt[slot] - at);
      freeAt[slot] = at + ttft + tpot * (tokens - 1);
    }
    if (hit(way.hangs)) {
      const begun = [0, 1].map((token) => [ttft + tpot * token, TOKEN]);
      return way.midStream ? [{ ...NEVER, ttft, tokens: 2 }, [[0, head(200)], ...begun]] : [NEVER, []];
    }
    if (hit(way.empties)) {
      const reply = whole(delta({}, 'stop') + usage(8, way.claims) + DONE, { at: ttft });
      return [{ ttft: Infinity, e2e: ttft, ok: true, tokens: 0 }, reply];
    }
    const buffer = hit(way.buffered) ? Math.min(way.buffer, tokens) : 1;
    const releasedAt = (token) => ttft + tpot * (Math.min(tokens, Math.ceil((token + 1) / buffer) * buffer) - 1);
    const e2e = releasedAt(tokens - 1);
    const frames = Array.from({ length: tokens }, (_, token) => [releasedAt(token), TOKEN]);
    const ending = [e2e, delta({}, 'length') + usage(8, tokens) + DONE];
    return [{ ttft, tpot, e2e, ok: true, tokens }, [[0, head(200)], ...frames, ending, [e2e, END]]];
  };

  const answer = (call) => {
    const { at, headers, body } = call;
    const key = `${headers['x-session']} ${body.messages.length}`;
    const [fate, reply] = serve(at, body.max_tokens);
    const firstAt = entries.get(key)?.at ?? at;
    entries.set(key, { ...fate, call, at: firstAt, ttft: fate.ttft + at - firstAt, e2e: fate.e2e + at - firstAt });
    return reply;
  };
  // `stayed` is how long a client that hung up had waited. A refusal that it did not wait for refused nobody.
  const log = () =>
    [...entries.values()]
      .filter(({ ok, never, call }) => ok || never || call.closedAt >= call.at + REFUSAL_MS)
      .map(({ call, ...fate }) => ({ ...fate, stayed: call.aborted ? call.closedAt - fate.at : Infinity }));
  return { answer, log };
}
