// The first commands that a user types, against real vLLM.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { column, expectPass } from '../scenarios/support';
import { startNginx } from '../support/nginx';
import { readResults, runner, scratch } from '../support/runner';
import { startVllm } from '../support/vllm';

let vllm: Awaited<ReturnType<typeof startVllm>>;
beforeAll(async () => {
  vllm = await startVllm({ env: { STANDIN_STEP_MS: 2 } });
});
afterAll(() => vllm?.stop());

test('runner init, through nginx, writes a plan that passes', async () => {
  const nginx = await startNginx(vllm.url, 'proxy_buffering off;');
  onTestFinished(nginx.stop);
  const cwd = scratch();
  expect(await runner(['init', nginx.url], { cwd })).toMatchObject({ code: 0 });
  expect(readFileSync(join(cwd, 'plan.yaml'), 'utf8')).toMatch(/model: "standin"/);
  const args = ['plan.yaml', '--out', 'out', '--set', 'input=16', '--set', 'output=4'];
  const run = { ...(await runner(args, { cwd })), ...readResults(join(cwd, 'out')) };
  expectPass(run);
  expect(new Set(column(run.records, 'output_tokens'))).toEqual(new Set([4]));
});
