// Starts a server program in a process group of its own, and waits until it is ready.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

export async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

interface Program {
  command: string[];
  /** It inherits only PATH and HOME, so that a developer's settings and proxies do not reach it. */
  env?: Record<string, string | number>;
  ready: () => Promise<boolean | undefined>;
  timeoutMs: number;
}

export async function startProgram({ command, env, ready, timeoutMs }: Program) {
  const { PATH, HOME } = process.env;
  const child = spawn(command[0], command.slice(1), {
    env: { PATH, HOME, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  await once(child, 'spawn');
  const pid = child.pid as number;
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      output += text;
    });
  }

  // The pipes close once every process of the group has ended, workers included.
  let running = true;
  const closed = once(child, 'close').then(() => {
    running = false;
  });
  const stop = async () => {
    try {
      if (running) process.kill(-pid, 'SIGKILL');
    } catch (error) {
      if (error.code !== 'ESRCH') throw error;
    }
    await closed;
  };

  const deadline = Date.now() + timeoutMs;
  while (running && Date.now() < deadline) {
    if (await ready()) return { pid, log: () => output, stop };
    await sleep(100);
  }
  await stop();
  throw new Error(`${command.join(' ')} did not start:\n${output.slice(-4000)}`);
}
