import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { succeeded } from '../core/call';
import type { Endpoint } from '../core/endpoint';
import { messageOf, RunError } from '../core/errors';
import type { Launch } from '../core/plan';
import { formatDuration } from '../core/units';
import type { Caller } from './access';
import type { Hosted } from './simulated';

const TAIL_LINES = 15;
const POLL_MS = 100;
const GRACE_MS = 15_000;

/** Kills the server's process group when its input closes, which it does however the runner ends. */
const WATCHDOG = `process.stdin.on('close', () => { try { process.kill(-process.argv[1], 'SIGKILL') } catch {} }).resume()`;

export interface Launching {
  name: string;
  launch: Launch;
  endpoints: Endpoint[];
  caller: Caller;
  log(line: string): void;
}

function signalGroup(pid: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(-pid, signal);
  } catch {
    return false;
  }
}

async function isReady(caller: Caller, endpoint: Endpoint): Promise<boolean> {
  const health = await caller.ask(endpoint, 'GET', '/health');
  if (!('status' in health) || health.status >= 500) return false;
  if (succeeded(health)) return true;
  const models = await caller.ask(endpoint, 'GET', '/v1/models');
  return 'status' in models && models.status < 500;
}

/** Starts a server without a shell, in a process group of its own, and waits until it is ready. */
export async function hostLaunched({ name, launch, endpoints, caller, log }: Launching): Promise<Hosted> {
  for (const endpoint of endpoints) {
    if ('status' in (await caller.ask(endpoint, 'GET', '/health'))) {
      throw new RunError(
        `The server "${name}" was not launched, because something already answers at ${endpoint.url} and would be measured in its place.\nStop it, or use another port.`,
      );
    }
  }
  const [program = '', ...args] = launch.command;
  log(`$ ${launch.command.join(' ')}`);
  const child = spawn(program, args, {
    cwd: launch.directory,
    env: { ...process.env, ...launch.env },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  await once(child, 'spawn').catch((error) => {
    throw new RunError(
      `The server "${name}" could not be launched: ${messageOf(error)}.\nCheck that ${program} is installed and on the PATH.`,
    );
  });
  const pid = child.pid as number;
  const watchdog = spawn(process.execPath, ['-e', WATCHDOG, String(pid)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
    env: {},
  });
  const tail: string[] = [];
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on('line', (line) => {
      log(line);
      if (tail.push(line) > TAIL_LINES) tail.shift();
    });
  }
  const closed = once(child, 'close');
  const withTail = (what: string): string =>
    `The server "${name}" ${what}. The end of its log:\n${tail.map((line) => `  ${line}`).join('\n')}`;
  const running = (): boolean => child.exitCode === null && child.signalCode === null;
  const hosted: Hosted = {
    death: () => (running() ? undefined : withTail(`ended with ${child.signalCode ?? `exit code ${child.exitCode}`}`)),
    async stop() {
      signalGroup(pid, 'SIGTERM');
      await Promise.race([closed, sleep(GRACE_MS, undefined, { ref: false })]);
      signalGroup(pid, 'SIGKILL');
      // The next server may need its port and its GPU memory.
      await Promise.race([closed, sleep(GRACE_MS, undefined, { ref: false })]);
      watchdog.kill('SIGKILL');
    },
  };

  try {
    const deadline = performance.now() + launch.timeoutMs;
    for (const endpoint of endpoints) {
      while (!(await isReady(caller, endpoint))) {
        await sleep(POLL_MS, undefined, { signal: caller.signal });
        if (!running()) throw new RunError(hosted.death());
        if (performance.now() > deadline)
          throw new RunError(withTail(`was not ready at ${endpoint.url} within ${formatDuration(launch.timeoutMs)}`));
      }
    }
    return hosted;
  } catch (error) {
    await hosted.stop();
    throw error;
  }
}
