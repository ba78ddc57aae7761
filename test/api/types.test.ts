// The built declarations, as the compiler of a project that has installed the package sees them.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, scratch } from '../support/runner';

const read = (folder, path) => readFileSync(join(folder, path), 'utf8');
const TYPES = ['Plan', 'PlanOptions', 'Run', 'RunOptions', 'Summary', 'Manifest', 'RequestRecord'];
const FUNCTIONS = ['loadPlan', 'runPlan', 'readRun'];
const IMPORTS = `import { ${FUNCTIONS} } from 'runner';\nimport type { ${TYPES} } from 'runner';\n`;

/** Written against 1.0.0, whose results a caller is free to sort and to change. */
const RELEASED_CALLER = `
const options: PlanOptions & RunOptions = {
  set: ['rate=8'], seed: 1, salt: 'a', only: 'chat', baseline: false, simulate: true,
  out: 'out', workers: 2, signal: new AbortController().signal,
  onEvent(event) {
    if (event.type === 'started') console.log(event.name, event.directory, event.maxLagMs, event.phases.length);
    if (event.type === 'pulse') console.log(event.pulse.inFlight);
  },
};
const plan: Plan = loadPlan('plan.yaml', options);
const run: Run = await runPlan(plan, options);
const summary: Summary = run.summary;
const manifest: Manifest = run.manifest;
const command: string[] = manifest.command;
manifest.name = plan.name;
manifest.outline.phases.reverse();
summary.points.sort((a, b) => (a.metrics.ttft.p99 ?? 0) - (b.metrics.ttft.p99 ?? 0));
const records: RequestRecord[] = [...run.records(summary.points[0], 0)];
const gaps: number[] = records[0].itl_ms ?? [];
// @ts-expect-error: so the types have not all become \`any\`.
loadPlan('plan.yaml', { seed: 'one' });
`;

test('the examples of every export, the manual and a caller of the first release all compile', () => {
  const [cwd, installed] = [scratch(), scratch()];
  for (const name of ['src', 'tsconfig.json', 'package.json'])
    cpSync(join(ROOT, name), join(installed, name), { recursive: true });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(installed, join(cwd, 'node_modules/runner'));
  execFileSync(process.execPath, [join(ROOT, 'scripts/build-types.js')], { cwd: installed });

  const declarations = read(installed, 'dist/types/api.d.ts') + read(installed, 'dist/types/core/api.d.ts');
  const examples = [...declarations.matchAll(/@example\n(.*?)\*\/\n(?:export )?(?:declare )?\w+ (\w+)/gs)];
  const documented = examples.map(([, , name]) => name.replace('PlanHandle', 'Plan'));
  expect(documented.sort()).toEqual([...TYPES, ...FUNCTIONS].sort());

  const files = {
    ...Object.fromEntries(examples.map(([, code, name]) => [`${name}.mts`, IMPORTS + code.replace(/^ \*/gm, '')])),
    'manual.mts': /```ts\n(.*?)```/s.exec(read(ROOT, 'docs/api.md'))[1],
    'released.mts': IMPORTS + RELEASED_CALLER,
  };
  for (const [name, code] of Object.entries(files)) writeFileSync(join(cwd, name), code);
  const flags = ['--noEmit', '--strict', '--skipDefaultLibCheck', '--module', 'nodenext', '--target', 'es2022'];
  const tsc = join(ROOT, 'node_modules/.bin/tsc');
  const { stdout, status } = spawnSync(tsc, [...flags, ...Object.keys(files)], { cwd, encoding: 'utf8' });
  expect([stdout, status]).toEqual(['', 0]);
});
