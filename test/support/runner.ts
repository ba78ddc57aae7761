// Runs the built command as a user would, in a folder of its own.
import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';

export const ROOT = resolve(import.meta.dirname, '../..');
export const CLI = join(ROOT, 'dist/cli.js');

/** Removed when the test ends. */
export function scratch(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'runner-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** `wrap`: a command that runs the rest of the line, such as `prlimit`. The environment has no proxy, CI or scheduler. */
export function start(args, { cwd = ROOT, env = {}, wrap = [] } = {}) {
  const [program, ...rest] = [...wrap, process.execPath, CLI, ...args];
  const { PATH, HOME, RUNNER_NO_DIRECT_SOCKET, RUNNER_NO_FRAME_SHORTCUT } = process.env;
  const inherited = { PATH, HOME, RUNNER_NO_DIRECT_SOCKET, RUNNER_NO_FRAME_SHORTCUT };
  const child = spawn(program, rest, { cwd, env: { ...inherited, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
  onTestFinished(() => child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const ended = new Promise((done) => child.on('close', (code, signal) => done({ code, signal, ...output })));
  return { child, output, ended };
}

export function runner(args, options?) {
  return start(args, options).ended;
}

export function readLines(path) {
  if (!existsSync(path)) return [];
  return readFileSync(path, 'utf8')
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

export function readResults(directory) {
  const json = (name) =>
    existsSync(join(directory, name)) ? JSON.parse(readFileSync(join(directory, name), 'utf8')) : undefined;
  const summary = json('summary.json');
  const all = readLines(join(directory, 'requests.jsonl'));
  return {
    directory,
    summary,
    manifest: json('manifest.json'),
    point: summary?.points[0],
    all,
    records: all.filter((record) => record.measured),
  };
}

/** A plan given as an object gets a `max_lag` that a busy machine cannot break, unless it has its own. */
export function startPlan(plan, { args = [], files = {}, ...options } = {}) {
  const text = typeof plan === 'string' ? plan : stringify({ version: 1, max_lag: '30s', ...plan });
  const folder = scratch({ ...files, 'plan.yaml': text });
  const directory = join(folder, 'out');
  const started = start(['plan.yaml', '--out', 'out', ...args], { cwd: folder, ...options });
  const ended = started.ended.then((result) => ({ ...result, folder, ...readResults(directory) }));
  return { ...started, folder, directory, ended };
}

export function runPlan(plan, options?) {
  return startPlan(plan, options).ended;
}

export function warningCodes(point) {
  return point.warnings.map((warning) => warning.code);
}

export async function until(condition, timeoutMs = 60_000) {
  const deadline = Date.now() + timeoutMs;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`still not true: ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
}
