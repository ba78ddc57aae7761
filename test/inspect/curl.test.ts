// The curl line is run by a real shell, and must make the server receive what the runner sent.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { planFor, read } from '../run/support';
import { runPlan, scratch } from '../support/runner';
import { placesOf, refusingServer, runCurlIn, show } from './support';

const ONCE = [{ run: 'w', requests: 1 }];
const AWKWARD = `it's $(touch made) \`touch made\` "a" \\ %s !! * é 病 😀 \u009b2J \u202e \x7f\n@end`;

test('quotes, control characters and secrets', async () => {
  const server = await refusingServer();
  const entry = {
    ...server.entry,
    url: `${server.url}/a[1]?key=\${env.URL_SECRET}&v=it's`,
    api_key: '${env.MY_KEY}',
    headers: { 'x-note': "it's\tcafé $HOME", 'x-empty': '', cookie: 'a=Zq7cookie', 'x-id': '{{request}}' },
  };
  const workloads = { w: { prompts: [AWKWARD], output: 3 } };
  const env = { MY_KEY: "Zq7'$key", URL_SECRET: 'Zq7url' };
  const run = await runPlan(planFor(entry, ONCE, { workloads, save: ['prompts'] }), { env });
  const { stdout, flat } = await show(run, '--failed');
  expect(placesOf({ ...run, stdout }, /Zq7/)).toEqual([]);
  expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  expect(flat).toMatch(/set URL_SECRET .* MY_KEY .* COOKIE \(the cookie header\)/);

  await expect(runCurlIn(stdout, { cwd: run.folder, env })).rejects.toThrow(/COOKIE/);
  const repeated = await runCurlIn(stdout, { cwd: run.folder, env: { ...env, COOKIE: 'a=Zq7cookie' } });
  expect(repeated.stdout).toContain('{"error":"no"}');
  expect(server.received).toEqual([server.received[0], server.received[0]]);
  expect(existsSync(join(run.folder, 'made'))).toBe(false);
});

test('a long body is read from the run directory, and a key from the plan is asked for', async () => {
  const server = await refusingServer();
  const workloads = { w: { input: 4000, output: 3 } };
  const run = await runPlan(planFor({ ...server.entry, api_key: 'abc' }, ONCE, { workloads }));
  const { stdout } = await show(run, '--failed');
  expect(stdout.length).toBeLessThan(4000);
  await runCurlIn(stdout, { cwd: '/', env: { API_KEY: 'abc' } });
  expect(server.received).toEqual([server.received[0], server.received[0]]);
});

test('it goes through the same proxy', async () => {
  const [server, proxy] = [await refusingServer(), await refusingServer()];
  const run = await runPlan(planFor({ ...server.entry, proxy: proxy.url.replace('//', '//me:Zq7pass@') }, ONCE));
  const { stdout } = await show(run, '--failed');
  expect(placesOf({ ...run, stdout }, /Zq7/)).toEqual([]);
  await runCurlIn(stdout, { cwd: run.folder, env: { PROXY_USER: 'me:Zq7pass' } });
  const [first, second] = proxy.received.map(({ url, body, headers }) => [url, body, headers['proxy-authorization']]);
  expect([second, server.received]).toEqual([first, []]);
});

test("it trusts the plan's authority, and shows its certificate", async () => {
  const cwd = scratch();
  const made = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key -out crt';
  execFileSync('openssl', [...made.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1'], { cwd, stdio: 'ignore' });
  const [key, cert] = [read(cwd, 'key'), read(cwd, 'crt')];
  const server = createServer({ key, cert, ca: cert, requestCert: true }, (_request, response) =>
    response.writeHead(400).end('known client'),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const url = `https://127.0.0.1:${server.address().port}`;
  const entry = { protocol: 'openai-chat', url, model: 'm', tls: { ca: 'crt', cert: 'crt', key: 'key' } };
  const run = await runPlan(planFor(entry, ONCE), { files: { key, crt: cert } });
  expect(placesOf(run, /PRIVATE KEY/)).toEqual([]);
  expect((await runCurlIn((await show(run, '--failed')).stdout, { cwd: '/' })).stdout).toContain('known client');
});

test('it says why there is none', async () => {
  const server = await refusingServer();
  const whyNone = async (entry) => (await show(await runPlan(planFor(entry, ONCE)), '--failed')).flat;
  expect(await whyNone({ ...server.entry, body: { api_key: 'Zq7inbody' } })).toContain('its body held a secret');
  const slow = { protocol: 'openai-chat', simulate: { itl: '10s' }, timeout: '100ms', preflight: false };
  expect(await whyNone(slow)).toContain('it went to the simulator');
});
