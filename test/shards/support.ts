import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { readResults, scratch, start } from '../support/runner';

/** A folder with a plan, in which shards can be started one by one. */
export function site(plan, files = {}) {
  const folder = scratch({ ...files, 'plan.yaml': stringify({ version: 1, max_lag: '30s', salt: 'pinned', ...plan }) });
  const out = join(folder, 'out');
  const command = (words, { args = [], env = {} } = {}) =>
    start([...words, '--workers', '1', ...args], { cwd: folder, env });
  return {
    folder,
    out,
    command,
    shard: (place, options?) => command(['plan.yaml', '--out', 'out', '--shard', place], options),
    resume: (place, options?) => command(['resume', 'out', '--shard', place], options),
    results: () => readResults(out),
  };
}

export async function exitCodes(started) {
  const ended = await Promise.all(started.map((each) => each.ended));
  return ended.map((each) => each.code);
}

export function filesUnder(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
}

/** Moves a process's wall clock, and gives its monotonic one another zero, as on another machine. */
export function skewedClocks(wallMs, monotonicMs) {
  const source = `
    const [now, bigint] = [Date.now, process.hrtime.bigint];
    Date.now = () => now() + ${wallMs};
    process.hrtime.bigint = () => bigint() + ${monotonicMs * 1e6}n;`;
  return { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(source)}` };
}
