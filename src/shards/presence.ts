import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';

// A heartbeat is an empty file beside a shard's mailbox, renamed again and again: NAME.beat-0, NAME.beat-1 and so on.
// No time stamp is compared, so the machines' clocks and the file server's play no part.

export const BEAT_MS = 250;

/** A beat that fails is simply missed, and that is how the others learn of it. */
const BEATING = `
  const { renameSync } = require('node:fs');
  const { stems, everyMs } = require('node:worker_threads').workerData;
  for (const stem of stems) {
    let beat = 0;
    setInterval(() => {
      try {
        renameSync(stem + beat, stem + (beat + 1));
        beat++;
      } catch {}
    }, everyMs);
  }
`;

/** On a thread of its own, since summing up a large trial can hold the main one for minutes. Returns what stops it. */
export function startHeartbeat(folder: string, name: string): () => Promise<void> {
  // The second keeps the mailbox changing. NFS 3 tells a changed folder by a coarse time stamp, so a listing made in the
  // same tick as a message came would otherwise be believed for good.
  const stems = [join(folder, `${name}.beat-`), join(folder, name, 'beat-')];
  for (const stem of stems) writeFileSync(`${stem}0`, '');
  const thread = new Worker(BEATING, { eval: true, execArgv: [], workerData: { stems, everyMs: BEAT_MS } });
  thread.unref();
  return async () => {
    await thread.terminate();
  };
}

const PRESENCE = /^(\d+-[0-9a-f]{16})(?:\.beat-(\d+))?$/;

/** Removes the mailboxes and heartbeats of these shards, and says whether there were any. Their records stay. */
export function evict(folder: string, chosen: (name: string) => boolean): boolean {
  const entries = readdirSync(folder).filter((entry) => {
    const name = PRESENCE.exec(entry)?.[1];
    return name !== undefined && chosen(name);
  });
  for (const entry of entries) rmSync(join(folder, entry), { recursive: true, force: true, maxRetries: 3 });
  return entries.length > 0;
}

/** Who is in the folder, and when each last showed life, by the reader's own clock. */
export class PresenceTracker {
  /** Those with a mailbox at the last look. */
  present: string[] = [];
  private readonly beats = new Map<string, { beat?: string; atMs: number }>();
  private readonly seen = new Set<string>();

  constructor(private readonly silenceMs: number) {}

  note(entries: readonly string[], nowMs: number): void {
    const found = entries.map((entry) => PRESENCE.exec(entry)).filter((match) => match !== null);
    this.present = found.flatMap(([, name = '', beat]) => (beat === undefined ? name : []));
    for (const name of this.present) this.seen.add(name);
    for (const [, name = '', beat] of found)
      if (beat !== undefined && beat !== this.beats.get(name)?.beat) this.beats.set(name, { beat, atMs: nowMs });
  }

  /** As of the last look, which was at `nowMs`. */
  absence(name: string, nowMs: number): 'left' | 'silent' | undefined {
    if (this.seen.has(name) && !this.present.includes(name)) return 'left';
    const last = this.beats.get(name) ?? { atMs: nowMs };
    this.beats.set(name, last);
    return nowMs - last.atMs > this.silenceMs ? 'silent' : undefined;
  }
}
