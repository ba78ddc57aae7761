import { randomUUID } from 'node:crypto';
import type { Config } from '../config';
import type { Fields } from '../fields';
import { type Incoming, type Routes, sendJson, sendText } from '../http';
import type { Generation } from '../model/job';
import type { Rank } from '../rank';
import { Refusal } from '../refusal';

const REWRITES = ['replace', 'offset', 'drop_previous_output'];

export class StoredSession {
  /** A history lives in the rank that served it. */
  private readonly turns = new Map<Rank, Map<string, Generation>>();
  private latest: Generation | undefined;
  private readonly openedAt = performance.now();

  constructor(
    readonly streaming: boolean,
    private readonly timeoutMs: number,
  ) {}

  get expired(): boolean {
    if (this.latest && !this.latest.ended) return false;
    return performance.now() - (this.latest?.endedAt ?? this.openedAt) > this.timeoutMs;
  }

  /** The turn that a request with these `session_params` continues. */
  previous(rank: Rank, params: Fields): Generation | undefined {
    const rewrite = REWRITES.find((key) => params.raw[key]);
    if (rewrite) {
      throw new Refusal(400, `${this.streaming ? 'Streaming' : 'Simulated'} sessions do not support ${rewrite}.`);
    }
    const turns = this.turns.get(rank);
    if (this.streaming) {
      if (this.latest && !this.latest.ended) throw new Refusal(400, 'Streaming session already has an active request.');
      return [...(turns?.values() ?? [])].findLast((turn) => turn.state === 'done');
    }
    const rid = params.text('rid');
    if (rid === undefined) return undefined;
    const turn = turns?.get(rid);
    if (!turn) throw new Refusal(400, 'Invalid request session id');
    if (!turn.ended) throw new Refusal(400, "Session request is appending to a request that hasn't finished.");
    return turn;
  }

  add(rank: Rank, rid: string, job: Generation): void {
    const turns = this.turns.get(rank) ?? new Map<string, Generation>();
    turns.delete(rid);
    this.turns.set(rank, turns.set(rid, job));
    this.latest = job;
  }
}

/** The open sessions of one engine. */
export class SessionStore {
  private readonly byId = new Map<string, StoredSession>();

  get streamingCount(): number {
    return [...this.byId.values()].filter((session) => session.streaming && !session.expired).length;
  }

  get(id: string): StoredSession {
    const session = this.byId.get(id);
    if (!session || session.expired) throw new Refusal(400, `Invalid request: session id ${id} does not exist`);
    return session;
  }

  routes(config: Config): Routes {
    const open = ({ body, response }: Incoming): void => {
      if (body.count('capacity_of_str_len') === undefined) throw new Refusal(400, 'capacity_of_str_len is required.');
      const id = body.text('session_id') ?? randomUUID();
      const streaming = body.flag('streaming') ?? false;
      const refuse = (message: string): void => sendJson(response, { error: { message } }, 400);
      if (streaming && !config.streaming_sessions) refuse('Streaming sessions are disabled.');
      else if (this.byId.get(id)?.expired === false) {
        refuse('Failed to open the session. Check if a session with the same id is still open.');
      } else {
        this.byId.set(id, new StoredSession(streaming, (body.number('timeout') ?? Infinity) * 1000));
        sendJson(response, id);
      }
    };
    const close = ({ body, response }: Incoming): void => {
      const id = body.text('session_id');
      if (id === undefined) throw new Refusal(400, 'session_id is required.');
      this.byId.delete(id);
      sendText(response, '');
    };
    return { 'POST /open_session': open, 'POST /close_session': close };
  }
}
