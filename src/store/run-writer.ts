import {
  appendFileSync,
  closeSync,
  createReadStream,
  createWriteStream,
  existsSync,
  fstatSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { InputError, messageOf, RunError } from '../core/errors';
import type { Manifest, Offsets, StoredTrial, TrialEnd, TrialStart } from '../core/manifest';
import type { Summary } from '../core/summary';
import { jsonText, LOGS, type Log, logPath, replaceFile } from './files';
import { takeLock } from './lock';
import { isDirectory } from './read';

/** Given back when the disk is full, so that the manifest and the summary can still be written. */
const RESERVE_BYTES = 512 * 1024;

/** `allowed`: what other shards may already have put there. */
export function requireEmpty(directory: string, allowed: readonly string[] = []): void {
  if (!existsSync(directory)) return;
  if (!isDirectory(directory))
    throw new InputError({ file: directory, message: '--out must be a directory, and this is a file' });
  if (readdirSync(directory).some((name) => !allowed.includes(name))) {
    throw new InputError({
      file: directory,
      message: '--out must be new or empty. To go on with the run in it, use `runner resume`',
    });
  }
}

/** Holds a run directory and writes to it. A trial is the unit of recovery: its end is logged only once it is on disk. */
export class RunWriter {
  private readonly release: () => void;
  private torn?: unknown;
  private readonly files: Record<Log | 'trials', number>;

  constructor(readonly directory: string) {
    try {
      mkdirSync(directory, { recursive: true });
    } catch (error) {
      throw new InputError({ file: directory, message: `cannot make the run directory: ${messageOf(error)}` });
    }
    this.release = this.guard(() => takeLock(directory));
    const open = (log: Log | 'trials'): number => this.guard(() => openSync(logPath(directory, log), 'a'));
    this.files = {
      requests: open('requests'),
      sessions: open('sessions'),
      metrics: open('metrics'),
      trials: open('trials'),
    };
    this.guard(() => writeFileSync(this.path('.reserve'), Buffer.alloc(RESERVE_BYTES, 1)));
  }

  path(name: string): string {
    return join(this.directory, name);
  }

  write(name: string, content: string): void {
    this.guard(() => replaceFile(this.path(name), content));
  }

  writeManifest(manifest: Manifest): void {
    this.write('manifest.json', jsonText(manifest));
  }

  append(log: Log | 'trials', lines: string | Uint8Array): void {
    // After a write that failed half way, another would run on from its torn line.
    if (this.torn) throw this.torn;
    try {
      this.guard(() => appendFileSync(this.files[log], lines));
    } catch (error) {
      this.torn = error;
      throw error;
    }
  }

  startTrial(start: Omit<TrialStart, 'event' | 'offsets'>): TrialStart {
    return this.log({ event: 'start', ...start, offsets: this.offsets() });
  }

  endTrial(end: Omit<TrialEnd, 'event' | 'offsets'>): TrialEnd {
    this.guard(() => LOGS.map((log) => fsyncSync(this.files[log])));
    const event = this.log<TrialEnd>({ event: 'end', ...end, offsets: this.offsets() });
    this.guard(() => fsyncSync(this.files.trials));
    return event;
  }

  /** Keeps these trials, and moves whatever came after them to `abandoned/`, so that nothing counts twice or is lost. */
  async keepOnly(trials: readonly StoredTrial[]): Promise<void> {
    const sizes = this.offsets();
    const lines = trials.flatMap(({ start, end }) => [start, end]).map((event) => `${JSON.stringify(event)}\n`);
    closeSync(this.files.trials);
    this.write('trials.jsonl', lines.join(''));
    this.files.trials = openSync(logPath(this.directory, 'trials'), 'a');
    for (const log of LOGS) {
      const [path, start] = [logPath(this.directory, log), trials.at(-1)?.end?.offsets[log] ?? 0];
      if (sizes[log] <= start) continue;
      mkdirSync(this.path('abandoned'), { recursive: true });
      await pipeline(
        createReadStream(path, { start }),
        createWriteStream(this.path(`abandoned/${Date.now()}-${log}.jsonl`)),
      );
      truncateSync(path, start);
    }
  }

  /** When the reports did not fit: leaves none that says the run went well, and says what happened if there is room. */
  retract(reports: readonly string[], manifest: Manifest, summary: Summary): void {
    for (const name of reports) rmSync(this.path(name), { force: true });
    try {
      this.writeManifest(manifest);
      this.write('summary.json', jsonText(summary));
    } catch {
      // The caller is already reporting that the disk is full.
    }
  }

  freeReserve(): void {
    rmSync(this.path('.reserve'), { force: true });
  }

  close(): void {
    for (const file of Object.values(this.files)) closeSync(file);
    this.freeReserve();
    this.release();
  }

  private offsets(): Offsets {
    const size = (log: Log): number => fstatSync(this.files[log]).size;
    return { requests: size('requests'), sessions: size('sessions'), metrics: size('metrics') };
  }

  private log<Event>(event: Event): Event {
    this.append('trials', `${JSON.stringify(event)}\n`);
    return event;
  }

  private guard<Result>(write: () => Result): Result {
    try {
      return write();
    } catch (error) {
      if (error instanceof InputError) throw error;
      throw new RunError(
        `cannot write to ${this.directory}: ${messageOf(error)}. Make room, then go on with \`runner resume\`.`,
      );
    }
  }
}
