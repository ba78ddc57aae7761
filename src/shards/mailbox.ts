import { randomBytes } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { InputError, messageOf, RunError } from '../util/errors';
import { BEAT_MS, evict, PresenceTracker, startHeartbeat } from './presence';

// Shards speak through OUT/shards/, in ways that hold on NFS. A message is written whole and then renamed, under a name
// that was never used before. It is found by listing its folder, which checks with the server, and never by trying its
// name, since a client remembers for a while that a name did not exist. No file has two writers.

const POLL_MS = 25;
const HURRIED_POLL_MS = 1;
const HURRY_MS = 100;
const MESSAGE = /^(.+)\.(\d+)\.json$/;

export interface Listener<Incoming> {
  /** Each sender's messages come in the order that they were sent. */
  message(from: string, message: Incoming): void;
  /** A few times a second, once all that was sent before the look has been handed over. */
  presence(present: readonly string[], absence: (name: string) => 'left' | 'silent' | undefined): void;
  /** The folder cannot be used any more. */
  broken(error: RunError): void;
}

const shardsFolder = (directory: string): string => join(directory, 'shards');

export const isLeader = (name: string): boolean => name.startsWith('0-');

/** Sends away all shards but these, and says whether there were any. One that is still alive stops at its next look. */
export function evictOthers(directory: string, kept: readonly string[]): boolean {
  const folder = shardsFolder(directory);
  return existsSync(folder) && evict(folder, (name) => !kept.includes(name));
}

/** One process's place among the shards. Its name is new, so whatever arrives was written while this process lived. */
export class Mailbox<Incoming, Outgoing> {
  readonly name: string;
  readonly folder: string;
  private readonly tracker: PresenceTracker;
  private readonly stopHeartbeat: () => Promise<void>;
  private readonly sent = new Map<string, number>();
  private readonly received = new Map<string, number>();
  private lookedAtMs = -Infinity;
  private hurriedUntilMs = 0;
  private timer?: NodeJS.Timeout;
  private closed = false;

  constructor(
    { directory, index, silenceMs }: { directory: string; index: number; silenceMs: number },
    private readonly listener: Listener<Incoming>,
  ) {
    this.name = `${index}-${randomBytes(8).toString('hex')}`;
    this.folder = shardsFolder(directory);
    this.tracker = new PresenceTracker(silenceMs);
    try {
      mkdirSync(join(this.folder, this.name), { recursive: true });
      this.stopHeartbeat = startHeartbeat(this.folder, this.name);
    } catch (error) {
      throw new InputError({ file: directory, message: `the shards cannot meet here: ${messageOf(error)}` });
    }
    this.pollIn(0);
  }

  /** A message to a shard that has left is dropped: the presence tracker finds that out. */
  send(to: string, message: Outgoing): void {
    const number = this.sent.get(to) ?? 0;
    const path = join(this.folder, to, `${this.name}.${number}`);
    try {
      writeFileSync(`${path}.tmp`, JSON.stringify(message));
      renameSync(`${path}.tmp`, `${path}.json`);
      this.sent.set(to, number + 1);
    } catch (error) {
      if (!hasVanished(error)) queueMicrotask(() => this.fail(error));
    }
  }

  /** Looks often for a moment, while the time that an answer takes matters. */
  hurry(): void {
    this.hurriedUntilMs = performance.now() + HURRY_MS;
    this.pollIn(HURRIED_POLL_MS);
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.timer);
    await this.stopHeartbeat();
    try {
      evict(this.folder, (name) => name === this.name);
      rmdirSync(this.folder);
    } catch {
      // Others are still there, or records are. What stays behind confuses nobody.
    }
  }

  private pollIn(ms: number): void {
    clearTimeout(this.timer);
    if (!this.closed) this.timer = setTimeout(() => this.poll(), ms);
  }

  private poll(): void {
    const nowMs = performance.now();
    this.pollIn(nowMs < this.hurriedUntilMs ? HURRIED_POLL_MS : POLL_MS);
    try {
      // Who is present is read first, so that a shard's last words are heard before it is found to have left.
      const looking = nowMs - this.lookedAtMs >= BEAT_MS;
      if (looking) this.tracker.note(readdirSync(this.folder), nowMs);
      this.receive();
      if (!looking) return;
      this.lookedAtMs = nowMs;
      this.listener.presence(this.tracker.present, (name) => this.tracker.absence(name, nowMs));
    } catch (error) {
      this.fail(error);
    }
  }

  private receive(): void {
    const inbox = join(this.folder, this.name);
    const waiting = readdirSync(inbox)
      .map((file) => MESSAGE.exec(file))
      .filter((match) => match !== null)
      .map(([file, from = '', number]) => ({ path: join(inbox, file), from, number: Number(number) }))
      .sort((a, b) => a.number - b.number);
    for (const { path, from, number } of waiting) {
      // A listing can miss a file that came while it was made, and yet show the next.
      if (number !== (this.received.get(from) ?? 0)) continue;
      const message = JSON.parse(readFileSync(path, 'utf8'));
      this.received.set(from, number + 1);
      rmSync(path);
      this.listener.message(from, message);
    }
  }

  private fail(error: unknown): void {
    if (this.closed) return;
    const cause = hasVanished(error) ? 'another run has taken it over, or it was removed' : messageOf(error);
    this.listener.broken(new RunError(`The shards can no longer meet in ${this.folder}: ${cause}.`));
  }
}

/** NFS says ESTALE of a folder that another machine has removed. */
function hasVanished(error: unknown): boolean {
  return ['ENOENT', 'ESTALE'].includes((error as NodeJS.ErrnoException).code ?? '');
}
