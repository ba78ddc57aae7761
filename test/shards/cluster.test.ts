import { spawnSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { runner, scratch } from '../support/runner';

const NOTE = 'it\'s $(echo a) `echo b` $$ "x" #SBATCH';
const SETTING = `note=${JSON.stringify(NOTE)}\n`;
const PLAN = `version: 1
name: "Night \\n run; yes"
description: "a\u2028b \${note} $\${env.NOT_ONE}"
# \${env.NOR_THIS}
vars: { note: "" }
servers:
  main: { protocol: openai-chat, url: "\${env.URL:-http://127.0.0.1:9}", api_key: "\${env.API_KEY}" }
workloads: { chat: { input: 8 } }
phases: [{ run: chat, rate: 5, requests: 10 }]
`;
const KUBERNETES = ['kubernetes', 'plan.yaml', '--image', 'runner:1', '--claim', 'yes'];

function cluster(words, files = { 'plan.yaml': PLAN }, env = {}) {
  const cwd = scratch(files);
  const ended = runner(['cluster', ...words, '--shards', '3', '--out', 'runs/a b'], { cwd, env });
  return ended.then((result) => ({ ...result, cwd }));
}

test('the sbatch script hands every word to srun as it was given, and asks for the key', async () => {
  const { stdout: script, cwd } = await cluster(
    ['slurm', 'plan.yaml', '--set', SETTING, '--join-timeout', '2m'],
    { 'plan.yaml': PLAN, srun: '#!/bin/sh\nprintf "%s\\0" "$@"\n' },
    { API_KEY: 'sk-not-printed' },
  );
  expect(script).toContain('#SBATCH --job-name=runner-night-run-yes\n#SBATCH --nodes=3\n#SBATCH --ntasks=3\n');
  expect(script).not.toContain('sk-not-printed');
  chmodSync(join(cwd, 'srun'), 0o755);
  const run = (env) =>
    spawnSync('sh', { input: script, encoding: 'utf8', env: { PATH: `${cwd}:/usr/bin:/bin`, ...env } });
  const words = run({ API_KEY: 'k' }).stdout.split('\0');
  expect(words.slice(words.indexOf('runner'), -1)).toEqual([
    ...['runner', 'run', join(cwd, 'plan.yaml'), '--out=runs/a b'],
    ...[`--set=${SETTING}`, '--workers=7', '--join-timeout=120s'],
  ]);
  expect(run({})).toMatchObject({ status: 2, stderr: 'The plan needs API_KEY: export it before sbatch.\n' });
});

test('the manifests carry the plan as written, and its variables by reference', async () => {
  const { stdout } = await cluster([...KUBERNETES, '--set', SETTING]);
  expect(stdout).not.toContain('\u2028');
  const [configMap, { spec }] = parseAllDocuments(stdout, { version: '1.1' }).map((document) => document.toJS());
  expect(configMap.data).toEqual({ 'plan.yaml': PLAN });
  expect(spec).toMatchObject({ completionMode: 'Indexed', completions: 3, parallelism: 3 });
  const { containers, volumes } = spec.template.spec;
  expect(volumes[0].persistentVolumeClaim.claimName).toBe('yes');
  expect(containers[0].args[3]).toContain('$$(echo a) `echo b` $$$$ ');
  const fromSecret = (key, optional) => ({ name: key, valueFrom: { secretKeyRef: { name: 'runner', key, optional } } });
  expect(containers[0].env).toEqual([
    { name: 'RUNNER_SHARDS', value: '3' },
    fromSecret('URL', true),
    fromSecret('API_KEY', false),
  ]);
});

test('a literal secret, and a file that no ConfigMap carries, are refused', async () => {
  const withFile = { 'plan.yaml': PLAN.replace('input: 8', 'file: p.txt, reuse: true'), 'p.txt': 'hello\n' };
  const cases = await Promise.all([
    cluster(KUBERNETES, { 'plan.yaml': PLAN.replace('${env.API_KEY}', 'sk-literal') }),
    cluster(['slurm', 'plan.yaml', '--set', 'note=sk-literal'], {
      'plan.yaml': PLAN.replace('${env.API_KEY}', '${note}'),
    }),
    cluster(KUBERNETES, withFile),
  ]);
  expect(cases.map(({ code, stdout }) => [code, stdout])).toEqual(Array(3).fill([2, '']));
  expect(cases.map(({ stderr }) => stderr)).toEqual([
    expect.stringContaining('plan.yaml:7: this line holds a secret'),
    expect.stringContaining('--set note holds a secret'),
    expect.stringContaining('the plan reads p.txt'),
  ]);
  expect(JSON.stringify(cases)).not.toContain('sk-literal');
});
