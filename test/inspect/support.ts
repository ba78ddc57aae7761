import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { linesOf, read } from '../run/support';
import { runner } from '../support/runner';

export const failuresOf = ({ directory }) => linesOf(directory, 'failures');

/** `flat` is the output without its wrapping and padding. */
export async function show({ folder }, ...args) {
  const result = await runner(['show', 'out', ...args], { cwd: folder });
  return { ...result, flat: result.stdout.replace(/[\s─]+/g, ' ') };
}

/** The screen and the files that hold some text. The plan's own two copies are left out if the text is from the plan. */
export function placesOf(run, pattern, except = []) {
  const files = readdirSync(run.directory).filter((name) => !except.includes(name));
  const texts = [['screen', run.stdout + run.stderr], ...files.map((name) => [name, read(run.directory, name)])];
  return texts.filter(([, text]) => pattern.test(text)).map(([name]) => name);
}

/** Refuses every request, and keeps its bytes. */
export async function refusingServer() {
  const received = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    if (method === 'GET') return response.end();
    const { connection, ...rest } = headers;
    received.push({ method, url, headers: rest, body: Buffer.concat(await request.toArray()).toString('latin1') });
    response.writeHead(400).end('{"error":"no"}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, received, entry: { protocol: 'openai-chat', url, model: 'm', preflight: false } };
}

export function runCurlIn(stdout, { cwd, env = {} }) {
  const line = stdout.split('\n').find((each) => each.trimStart().startsWith('curl '));
  return promisify(execFile)('sh', ['-c', line], { cwd, env: { PATH: process.env.PATH, ...env } });
}
