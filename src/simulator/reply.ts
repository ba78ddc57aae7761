import type { ServerResponse } from 'node:http';
import { type Call, sendJson } from './http';
import type { Job } from './model/job';
import type { Rank } from './rank';

/** Past this many characters in one write, the remaining backlog goes into one frame. */
const MAX_BACKLOG = 256 * 1024;

export const EVENT_STREAM = 'text/event-stream';
export const DONE = 'data: [DONE]\n\n';
export const event = (value: object): string => `data: ${JSON.stringify(value)}\n\n`;

/** How a dialect streams a reply. */
export interface Stream {
  contentType: string;
  /** Whether the headers go out before the first token. */
  earlyHeaders: boolean;
  tokensPerFrame: number;
  /** The output from `from` up to `to`, and after the last of it the stream's ending. */
  frame(from: number, to: number, last: boolean): string;
}

export function sendEvents(response: ServerResponse, value: object): void {
  response.writeHead(200, { 'content-type': EVENT_STREAM }).end(event(value) + DONE);
}

function start({ response, arrivedAt }: Call, rank: Rank, job: Job, listener: () => void): void {
  if (response.destroyed) return;
  rank.submit(job, arrivedAt, listener);
  response.once('close', () => rank.abort(job));
}

/** Runs the job and answers with one object at its end. */
export function replyWhole(call: Call, rank: Rank, job: Job, whole: () => unknown): void {
  const { response } = call;
  start(call, rank, job, () => {
    if (job.ended && !response.destroyed) sendJson(response, whole());
  });
}

/** Runs the job and streams it, with one write for all the frames that a step of the engine brings. */
export function replyInFrames(call: Call, rank: Rank, job: Job, stream: Stream): void {
  const { response } = call;
  let sent = 0;
  const write = (): void => {
    if (response.writableNeedDrain || response.writableEnded || response.destroyed) return;
    const ready = job.output.length;
    let chunk = '';
    for (;;) {
      const next = sent === 0 ? 1 : sent + stream.tokensPerFrame;
      const to = chunk.length > MAX_BACKLOG ? Math.max(next, ready) : next;
      if (job.ended && to >= ready) {
        response.end(chunk + stream.frame(sent, ready, true));
        return;
      }
      if (to > ready) break;
      chunk += stream.frame(sent, to, false);
      sent = to;
    }
    if (chunk) response.write(chunk);
  };
  start(call, rank, job, write);
  response.on('drain', write).writeHead(200, { 'content-type': stream.contentType });
  if (stream.earlyHeaders) response.flushHeaders();
}
