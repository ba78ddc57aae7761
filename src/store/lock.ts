import {
  closeSync,
  fsyncSync,
  ftruncateSync,
  futimes,
  openSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { InputError } from '../util/errors';
import { dig, parseJson } from '../util/json';
import { isAt } from './files';

const REFRESH_MS = 5000;
/** A holder on another machine cannot be asked, so its lock lapses this long after it was last refreshed. */
const LAPSE_MS = 60_000;

/** Empty if it is not there. Both a lock and a process can go at any moment. */
function contentOf(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** On Linux, tells a process from a later one with the same id, and from its own remains. */
function birthOf(pid: number): string | null {
  const stat = contentOf(`/proc/${pid}/stat`);
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields[0] === 'Z' ? null : (fields[19] ?? null);
}

function isAlive(pid: number, birth: unknown): boolean {
  if (birth) return birthOf(pid) === birth;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** Who holds a run directory, if a live run does. */
export function holderOf(directory: string): string | undefined {
  const path = join(directory, 'lock');
  const holder = parseJson(contentOf(path));
  const [pid, host] = [Number(dig(holder, 'pid')), dig(holder, 'host')];
  if (!pid) return undefined;
  const refreshedMs = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const alive = host === hostname() ? isAlive(pid, dig(holder, 'birth')) : Date.now() - refreshedMs < LAPSE_MS;
  return alive ? `process ${pid} on ${host}` : undefined;
}

export function requireFree(directory: string): void {
  const holder = holderOf(directory);
  if (holder) throw new InputError({ file: directory, message: `a live run holds this directory: ${holder}` });
}

/** Returns what releases it. */
export function takeLock(directory: string): () => void {
  const path = join(directory, 'lock');
  requireFree(directory);
  rmSync(path, { force: true });
  const file = openSync(path, 'wx');
  writeFileSync(file, JSON.stringify({ pid: process.pid, host: hostname(), birth: birthOf(process.pid) }));
  // Other machines see what an open file holds only once it is synced.
  fsyncSync(file);
  const refresh = setInterval(() => futimes(file, new Date(), new Date(), () => {}), REFRESH_MS).unref();
  return () => {
    clearInterval(refresh);
    // If the directory was moved, the path may name another run's lock. Ours is emptied wherever it lies now.
    const inPlace = isAt(file, path);
    if (!inPlace) ftruncateSync(file);
    closeSync(file);
    if (inPlace) rmSync(path, { force: true });
  };
}
