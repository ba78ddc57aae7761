// A real llama-server on a tiny model: offline, on loopback, and on one thread.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from './program';
import { writeTinyModel } from './tiny-model';

export { freePort };

const START_TIMEOUT_MS = 60_000;

const program = (process.env.PATH ?? '')
  .split(delimiter)
  .map((folder) => join(folder, 'llama-server'))
  .find(existsSync);

export const hasLlamaServer = program !== undefined;

if (!hasLlamaServer) {
  if (process.env.RUNNER_REQUIRE_LLAMA)
    throw new Error('RUNNER_REQUIRE_LLAMA is set, but llama-server is not on the PATH');
  console.warn('llama-server is not on the PATH, so the tests against it are skipped.');
}

/** Without `extra`, four slots share a context of 32,768 tokens. */
export function llamaArguments(model: string, port: number | string, extra: string[] = []) {
  return [
    ...['--model', model, '--alias', 'tiny', '--offline', '--host', '127.0.0.1', '--port', String(port), '--no-webui'],
    ...['--threads', '1', '--poll', '0', '--device', 'none', '--metrics', '--slot-save-path', dirname(model)],
    ...extra,
  ];
}

/** Embeddings need `['--embeddings', '--pooling', 'mean']`, and rerank `['--reranking']`. */
export async function startLlamaServer(extraArguments: string[] = []) {
  if (!program) throw new Error('llama-server is not on the PATH');
  const directory = mkdtempSync(join(tmpdir(), 'runner-llama-'));
  const paths = writeTinyModel(directory);
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  // It also takes flags from LLAMA_ARG_* variables, so it inherits none.
  const child = spawn(program, llamaArguments(paths.modelPath, port, extraArguments), {
    env: { HOME: directory },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let log = '';
  child.stderr.on('data', (bytes) => {
    log = (log + bytes).slice(-4000);
  });
  let running = true;
  const closed = once(child, 'close').finally(() => {
    running = false;
  });
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);
  const stop = async () => {
    process.off('exit', kill);
    kill();
    await closed;
    rmSync(directory, { recursive: true, force: true });
  };

  const deadline = Date.now() + START_TIMEOUT_MS;
  while (running && Date.now() < deadline) {
    const health = await fetch(`${url}/health`).catch(() => undefined);
    if (health?.ok) return { url, ...paths, stop };
    await sleep(25);
  }
  await stop();
  throw new Error(`llama-server did not start:\n${log}`);
}
