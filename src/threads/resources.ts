import { existsSync, readFileSync } from 'node:fs';
import { availableParallelism, totalmem } from 'node:os';

/** Descriptors left for the run's files, the threads' own and calls that are not load. */
const RESERVED_FILES = 64;
/** What an open stream costs beyond its buffers: its socket, parser and state. */
const BYTES_PER_REQUEST = 64 * 1024;
const MOST_DEFAULT_THREADS = 8;

function systemFile(path: string): string {
  return existsSync(path) ? readFileSync(path, 'utf8') : '';
}

/** Node 20 does not see a container's CPU quota. */
function cores(): number {
  const v1 = ['quota', 'period'].map((name) => systemFile(`/sys/fs/cgroup/cpu/cpu.cfs_${name}_us`)).join(' ');
  const [quota = 0, period = 1] = (systemFile('/sys/fs/cgroup/cpu.max') || v1).split(/\s+/).map(Number);
  return Math.min(availableParallelism(), quota > 0 ? Math.ceil(quota / period) : Infinity);
}

/** One core is left for the main thread, and for a server on the same machine. */
export function defaultThreads(): number {
  return Math.max(1, Math.min(cores() - 1, MOST_DEFAULT_THREADS));
}

export interface Resources {
  openFiles: number;
  /** Open requests and buffered bytes, over all threads. */
  requests: number;
  bytes: number;
}

export function resourcesFor(threads: number): Resources {
  const openFiles = Number(/^Max open files\s+(\d+)/m.exec(systemFile('/proc/self/limits'))?.[1] ?? Infinity);
  const bytes = Math.min(totalmem(), process.constrainedMemory() || Infinity) / 4;
  const requests = Math.min(openFiles - RESERVED_FILES - 8 * threads, Math.floor(bytes / BYTES_PER_REQUEST));
  return { openFiles, requests: Math.max(1, requests), bytes };
}
