import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { expect } from 'vitest';
import { mock, sendJson, sendStream } from '../support/mock';
import { ROOT, readLines, readResults, runner } from '../support/runner';

const SCHEMAS = {
  'manifest.json': 'manifest',
  'summary.json': 'summary',
  'requests.jsonl': 'request',
  'sessions.jsonl': 'session',
  'metrics.jsonl': 'scrape',
  'trials.jsonl': 'trial',
};
const ajv = new Ajv({ strict: false, validateFormats: false });
const validators = Object.entries(SCHEMAS).map(([file, name]) => ({
  file,
  validate: ajv.compile(JSON.parse(readFileSync(join(ROOT, `schemas/${name}.schema.json`), 'utf8'))),
}));

export const read = (directory, name) => readFileSync(join(directory, name), 'utf8');
export const linesOf = (directory, log) => readLines(join(directory, `${log}.jsonl`));

/** Every file fits its schema, and nothing that only a live run needs is left. */
export function expectTidy(directory) {
  for (const { file, validate } of validators.filter(({ file }) => existsSync(join(directory, file)))) {
    const text = read(directory, file);
    const items = file.endsWith('.jsonl') ? text.split('\n').filter(Boolean) : [text];
    for (const item of items) expect(validate(JSON.parse(item)) || [file, validate.errors]).toBe(true);
  }
  expect(readdirSync(directory).filter((name) => /^lock$|^\.|\.tmp$/.test(name))).toEqual([]);
}

/** For a run that did not finish. */
export function expectCutShort(run, code) {
  const [status, verdict] = code === 3 ? ['failed', 'error'] : ['interrupted', 'interrupted'];
  expect([run.code, run.manifest.status, run.summary.verdict], run.stderr).toEqual([code, status, verdict]);
  expect(run.stdout + run.stderr).not.toMatch(/\n\s+at .*:\d+|PASS/);
  expect(read(run.directory, 'junit.xml')).toContain(`<error type="${verdict}"`);
  expect(read(run.directory, 'summary.md')).not.toContain('PASS');
  expectTidy(run.directory);
}

export async function resume({ folder, directory }, args = [], options = {}) {
  return { ...(await runner(['resume', 'out', ...args], { cwd: folder, ...options })), ...readResults(directory) };
}

export function planFor(server, phases, rest = {}) {
  return { servers: { main: server }, workloads: { w: { input: 12, output: 3 } }, phases, ...rest };
}

/** An SGLang that speaks chat. It leaves unanswered the requests that `holds` picks, given how many came before. */
export async function holdingServer(holds = (_before, _call) => false) {
  const chats = [];
  const held = [];
  const server = await mock((call, response) => {
    if (!call.path.includes('chat')) return sendJson(response, 200, {});
    const before = chats.push(call) - 1;
    if (holds(before, call)) held.push(response);
    else sendStream(response);
  });
  return { ...server, chats, held, entry: { ...server.entry, engine: 'sglang' } };
}
