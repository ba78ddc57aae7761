import { fstatSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Offsets } from '../core/manifest';

/** The logs that every trial has a range in. */
export type Log = Exclude<keyof Offsets, 'failures'>;

export type LineFile = Log | 'trials' | 'failures';

export const LOGS: readonly Log[] = ['requests', 'sessions', 'metrics'];

/** The files that are made from a run, most important first. */
export const REPORT_NAMES = ['summary.json', 'junit.xml', 'summary.md', 'summary.csv', 'report.html'] as const;

export function logPath(directory: string, log: LineFile): string {
  return join(directory, `${log}.jsonl`);
}

/** What a kill during `replaceFile` leaves behind. */
export function isTemporary(name: string): boolean {
  return /\.\d+\.tmp$/.test(name);
}

/** Whether a path still leads to a file that is open. */
export function isAt(file: number, path: string): boolean {
  const named = statSync(path, { bigint: true, throwIfNoEntry: false });
  return named !== undefined && named.ino === fstatSync(file, { bigint: true }).ino;
}

/** A reader finds the old file or the new one, never a part. Renaming is atomic on NFS too. */
export function replaceFile(path: string, content: string): void {
  const temporary = `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(temporary, content, { flush: true });
    renameSync(temporary, path);
  } finally {
    rmSync(temporary, { force: true });
  }
}

/** Indented, but with each flat object or list on one line: a summary is meant to be committed and diffed. */
export function jsonText(value: unknown): string {
  const indented = (item: unknown, indent: string): string => {
    const nested =
      typeof item === 'object' &&
      item !== null &&
      Object.values(item).some((inner) => typeof inner === 'object' && inner !== null);
    if (!nested) return JSON.stringify(item ?? null);
    const list = Array.isArray(item);
    const lines = Object.entries(item)
      .filter(([, inner]) => list || inner !== undefined)
      .map(([key, inner]) => `${indent}  ${list ? '' : `${JSON.stringify(key)}: `}${indented(inner, `${indent}  `)}`);
    return `${list ? '[' : '{'}\n${lines.join(',\n')}\n${indent}${list ? ']' : '}'}`;
  };
  return `${indented(value, '')}\n`;
}
