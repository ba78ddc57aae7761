// What a lock file says of the process that wrote it, and whether that process still lives.
import { readFileSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { dig, parseJson } from '../util/json';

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

/** The content of a lock that this process holds. */
export function ownSignature(): string {
  return JSON.stringify({ pid: process.pid, host: hostname(), birth: birthOf(process.pid) });
}

/** Who signed the file at `path`, if they still live. */
export function liveHolder(path: string): string | undefined {
  const holder = parseJson(contentOf(path));
  const [pid, host] = [Number(dig(holder, 'pid')), dig(holder, 'host')];
  if (!pid) return undefined;
  const refreshedMs = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const alive = host === hostname() ? isAlive(pid, dig(holder, 'birth')) : Date.now() - refreshedMs < LAPSE_MS;
  return alive ? `process ${pid} on ${host}` : undefined;
}
