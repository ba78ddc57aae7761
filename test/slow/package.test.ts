// Installs the package outside the checkout, in each way that users do. RUNNER_OTHER_NODE names a second `node` to try.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ROOT, readResults, scratch } from '../support/runner';
import { tinyTokenizer } from '../support/tiny-model';

const TIMEOUT = 600_000;
const PLAN = `
version: 1
max_lag: 30s
tokenizer: tokenizer.json
servers: { main: { protocol: openai-completions, simulate: true } }
workloads: { text: { input: 100, output: 3 } }
phases: [{ run: text, requests: 5 }]
`;

// Without what \`npm test\` passes down, which a user's shell does not have.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^npm_(lifecycle|package|command|config_(local_|global_)?prefix)/.test(name),
  ),
);
const run = (cwd, program, ...args) =>
  execFileSync(program, args, { cwd, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] });
const packed = mkdtempSync(join(tmpdir(), 'runner-pack-'));
let tarball = '';

beforeAll(() => {
  tarball = join(packed, run(ROOT, 'npm', 'pack', '--pack-destination', packed).trim().split('\n').at(-1));
}, TIMEOUT);
afterAll(() => rmSync(packed, { recursive: true }));

function install(source, global) {
  const folder = scratch({
    'package.json': '{ "type": "module" }',
    'plan.yaml': PLAN,
    'tokenizer.json': JSON.stringify(tinyTokenizer()),
  });
  run(folder, 'npm', 'install', ...(global ? ['--global', '--prefix', join(folder, 'global')] : []), source);
  const modules = join(folder, global ? 'global/lib/node_modules' : 'node_modules');
  return { folder, modules, command: join(folder, global ? 'global/bin/runner' : 'node_modules/.bin/runner') };
}

function expectRun(folder, out, ...command) {
  run(folder, ...command, 'plan.yaml', '--out', out);
  const { point } = readResults(join(folder, out));
  expect(point.counts.ok).toBe(5);
  expect(point.metrics.input_tokens.sum).toBe(500);
  expect(readFileSync(join(folder, out, 'report.html'), 'utf8')).toContain('<html');
}

test.for([
  ['a tarball', false],
  ['a tarball', true],
  ['a git URL', false],
  ['a git URL', true],
])('installs from %s, globally: %s', { timeout: TIMEOUT }, ([source, global]) => {
  const { folder, modules, command } = install(source === 'a tarball' ? tarball : `git+file://${ROOT}`, global);
  expectRun(folder, 'out', command);
  if (process.env.RUNNER_OTHER_NODE) expectRun(folder, 'other', process.env.RUNNER_OTHER_NODE, command);
  expect(Number.parseInt(run(folder, 'du', '-skL', modules), 10)).toBeLessThan(60_000);
  for (const file of ['scenarios/demo.yaml', 'schemas/plan.schema.json'])
    expect(existsSync(join(modules, 'runner', file))).toBe(true);
  expect(readFileSync(join(modules, 'runner/dist/THIRD-PARTY-NOTICES.txt'), 'utf8')).toContain('undici');
});

test('names the source file and line in a stack, and no folder of the machine that built it', {
  timeout: TIMEOUT,
}, () => {
  const { folder, modules, command } = install(tarball, false);
  const { stderr } = spawnSync(command, ['missing.yaml'], { cwd: folder, env: { ...env, RUNNER_DEBUG: '1' } });
  const [, line] = /runner\/src\/prepare\/read-input\.ts:(\d+)/.exec(String(stderr));
  expect(readFileSync(join(ROOT, 'src/prepare/read-input.ts'), 'utf8').split('\n')[line - 1]).toContain(
    'new InputError',
  );
  const dist = join(modules, 'runner/dist');
  const files = readdirSync(dist).filter((name) => /\.(js|map)$/.test(name));
  expect(files.filter((name) => readFileSync(join(dist, name), 'utf8').includes(`${ROOT}/`))).toEqual([]);
});

test('exports a typed API, and nothing else', { timeout: TIMEOUT }, () => {
  const { folder } = install(tarball, false);
  writeFileSync(
    join(folder, 'use.ts'),
    `import * as runner from 'runner';
     const run = await runner.runPlan(runner.loadPlan('plan.yaml', { seed: 2 }), { out: 'out' });
     const ok: number | undefined = runner.readRun(run.directory).summary.points[0]?.counts.ok;
     // @ts-expect-error: there is no such verdict
     const never = run.summary.verdict === 'maybe';
     console.log(JSON.stringify([Object.keys(runner), run.summary.verdict, ok, never]));`,
  );
  run(folder, join(ROOT, 'node_modules/.bin/tsc'), '--strict', '--module', 'nodenext', '--target', 'es2022', 'use.ts');
  expect(JSON.parse(run(folder, process.execPath, 'use.js'))).toEqual([
    ['loadPlan', 'readRun', 'runPlan'],
    'pass',
    5,
    false,
  ]);
});
