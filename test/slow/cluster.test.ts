// What `runner cluster` prints, given to a real Slurm and a real Kubernetes API server. See docs/many-machines.md.
import { execFile, spawnSync } from 'node:child_process';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { CLI, ROOT, readResults, runner, scratch } from '../support/runner';

const TIMEOUT_MS = 330_000;

const succeeds = (program, ...args) => spawnSync(program, args).status === 0;
const canRun = (...programs) =>
  succeeds('unshare', '--net', '--pid', '--fork', 'true') &&
  programs.every((program) => succeeds('sh', '-c', 'PATH=$PATH:/usr/sbin command -v "$0"', program));

function beside(cluster, folder, script) {
  const env = { PATH: `${folder}:${process.env.PATH}` };
  return promisify(execFile)(join(ROOT, `scripts/cluster/${cluster}.sh`), ['bash', '-ec', script], {
    cwd: folder,
    env,
  });
}

async function printInto(folder, file, args) {
  const { code, stdout, stderr } = await runner(['cluster', ...args], { cwd: folder });
  expect([code, stderr]).toEqual([0, '']);
  writeFileSync(join(folder, file), stdout);
}

const PLAN = `version: 1
name: "on: a cluster"
description: "text\u2028stays\u0085 text: \${note}"
salt: pinned
max_lag: 30s
save: [prompts]
vars: { note: "", requests: 30, ceiling: 60s }
servers:
  main: { protocol: openai-chat, simulate: { ttft: 5ms, itl: 1ms }, api_key: "\${env.API_KEY}" }
workloads:
  chat: { input: { min: 20, max: 200 }, output: { min: 4, max: 16 }, prefix: 32, ignore_eos: true }
phases:
  - run: chat
    sweep: { rate: [20, 40] }
    requests: \${requests}
    before: [{ flush: main }]
assertions:
  - e2e.p50 < \${ceiling}
`;

describe.skipIf(!canRun('slurmctld', 'slurmd', 'sbatch', 'munged'))('Slurm (needs root and slurm-wlm)', () => {
  /** `scripts` names each script, which is also its --out, and gives its options. */
  async function site(scripts) {
    const folder = scratch({ 'plan.yaml': PLAN, runner: `#!/bin/sh\nexec '${process.execPath}' '${CLI}' "$@"\n` });
    chmodSync(join(folder, 'runner'), 0o755);
    for (const [name, args] of Object.entries(scripts))
      await printInto(folder, `${name}.sh`, ['slurm', 'plan.yaml', '--shards=3', '--cpus=2', `--out=${name}`, ...args]);
    return folder;
  }
  const PRELUDE = `export API_KEY=sk-by-reference
    submit() { sbatch --nodes=1 --output="$1.log" "\${@:2}" "$1.sh"; }
    finish() { submit "$@" --wait > /dev/null && echo "$1 0" || echo "$1 $?"; }`;

  test('three tasks send what one process does, and the job ends with the verdict', {
    timeout: TIMEOUT_MS,
  }, async () => {
    const folder = await site({ passes: [], fails: ['--set', 'ceiling=1ms'] });
    const { stdout } = await beside(
      'slurm',
      folder,
      `${PRELUDE}
      printf '#!/bin/sh\\nrunner plan.yaml --out alone\\n' > alone.sh
      finish passes; finish fails; finish alone --ntasks=3`,
    );
    expect(stdout).toBe('passes 0\nfails 1\nalone 0\n');
    const [shared, alone] = ['passes', 'alone'].map((name) => readResults(join(folder, name)));
    const requests = ({ records }) =>
      records
        .map((each) => JSON.stringify([each.params, each.session, each.due_ms, each.prompt, each.output_tokens]))
        .sort();
    expect(requests(shared)).toHaveLength(60);
    expect(requests(shared)).toEqual(requests(alone));
    expect([shared.manifest.shards, alone.manifest.shards]).toEqual([3, 1]);
    expect([0, 1, 2].map((shard) => shared.records.filter((each) => each.shard === shard).length)).toEqual([
      20, 20, 20,
    ]);
  });

  test('a cancelled job is reported as interrupted, and another can resume it', { timeout: TIMEOUT_MS }, async () => {
    const folder = await site({ run: ['--set', 'requests=150'] });
    await printInto(folder, 'again.sh', ['slurm', 'plan.yaml', '--shards=2', '--cpus=2', '--out=run', '--resume']);
    const { stdout } = await beside(
      'slurm',
      folder,
      `${PRELUDE}
      job=$(submit run --parsable)
      until [ -s run/requests.jsonl ]; do sleep 0.1; done
      scancel "$job"
      while [ -n "$(squeue --noheader)" ]; do sleep 0.2; done
      cp run/summary.json cancelled.json || cat run.log
      finish again`,
    );
    expect(stdout).toBe('again 0\n');
    expect(JSON.parse(readFileSync(join(folder, 'cancelled.json'), 'utf8')).verdict).toBe('interrupted');
    expect(readResults(join(folder, 'run')).summary.points.map(({ counts }) => counts.ok)).toEqual([150, 150]);
  });
});

describe.skipIf(!canRun('etcd', 'kube-apiserver', 'kubectl'))(
  'Kubernetes (needs root, etcd and kube-apiserver)',
  () => {
    test('the manifests pass a server-side dry run with their text unchanged', { timeout: TIMEOUT_MS }, async () => {
      const folder = scratch({ 'plan.yaml': PLAN });
      const args = ['kubernetes', 'plan.yaml', '--shards=4', '--out=runs/1', '--image=runner:1', '--claim=on'];
      await printInto(folder, 'inline.yaml', [...args, '--set', 'note="yes: $(no)"']);
      await printInto(folder, 'folder.yaml', [...args, '--folder=plans', '--resume']);
      const { stdout } = await beside(
        'kubernetes',
        folder,
        `kubectl label namespace default pod-security.kubernetes.io/warn=restricted > /dev/null
      try() { kubectl create --dry-run=server --validate=strict --warnings-as-errors --output=json --filename="$1"; }
      try inline.yaml > inline.json
      try folder.yaml > folder.json
      sed 's/completionMode: Indexed/completionMode: Sharded/' folder.yaml | try - 2>&1 || true`,
      );
      expect(stdout).toContain('spec.completionMode: Unsupported value');
      const objects = (file) => JSON.parse(`[${readFileSync(join(folder, file), 'utf8').replaceAll('\n}\n{', '},{')}]`);
      const [[configMap, job], [resuming]] = [objects('inline.json'), objects('folder.json')];
      expect(configMap.data).toEqual({ 'plan.yaml': PLAN });
      expect(job.spec).toMatchObject({ completionMode: 'Indexed', completions: 4, backoffLimitPerIndex: 0 });
      expect(job.spec.template.spec.containers[0].args).toContain('--set=note="yes: $$(no)"');
      expect(resuming.spec.template.spec.containers[0].args).toEqual(['resume', '--workers=7', '--', 'runs/1']);
    });
  },
);
