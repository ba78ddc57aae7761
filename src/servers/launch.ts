import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Endpoint, pathAt, urlAt } from '../core/endpoint';
import type { Launch } from '../core/plan';
import { controlRoutesOf } from '../engines/table';
import { messageOf, RunError } from '../util/errors';
import { printable } from '../util/printable';
import { formatDuration } from '../util/units';
import type { Caller } from './access';
import { isLasting } from './advice';
import type { Hosted } from './hosts';
import { isTaken, whyNotReady } from './startup';

const TAIL_LINES = 15;
const POLL_MS = 100;
const GRACE_MS = 15_000;
const ORPHAN_GRACE_MS = 3000;

/**
 * Ends the server's process group when its input closes, which it does however the runner ends.
 * It asks first, since a client such as `docker run` passes on SIGTERM and cannot pass on SIGKILL.
 */
const WATCHDOG = `
  const send = (signal) => { try { process.kill(-process.argv[1], signal) } catch { process.exit() } };
  process.stdin.resume().on('close', () => {
    send('SIGTERM');
    setInterval(() => send(0), ${POLL_MS});
    setTimeout(() => { send('SIGKILL'); process.exit() }, ${ORPHAN_GRACE_MS});
  });`;

export interface Launching {
  name: string;
  launch: Launch;
  engine?: string;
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

/** Starts a server without a shell, in a process group of its own, and waits until it is ready. */
export async function hostLaunched(launching: Launching): Promise<Hosted> {
  const { name, launch, engine, endpoints, caller, log } = launching;
  const { health } = controlRoutesOf(launching);
  for (const endpoint of endpoints) {
    if (await isTaken(caller, endpoint, health)) {
      throw new RunError(
        `The server "${name}" was not launched, because something already answers at ${urlAt(endpoint, pathAt(endpoint, health))} and would be measured in its place.\nStop it, or use another port.`,
      );
    }
  }
  caller.signal?.throwIfAborted();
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
  const logEnd = (): string => [tail.length > 0 ? 'The end of its log:' : 'It printed nothing.', ...tail].join('\n  ');
  const withTail = (what: string): string => `The server "${name}" ${what}. ${logEnd()}`;
  const running = (): boolean => child.exitCode === null && child.signalCode === null;
  const hosted: Hosted = {
    death: () => (running() ? undefined : withTail(`ended with ${child.signalCode ?? `exit code ${child.exitCode}`}`)),
    logEnd,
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
      for (;;) {
        const problem = await whyNotReady(caller, endpoint, engine);
        // Waiting would not mend these, and the first request explains them.
        if (!problem || isLasting(problem)) break;
        await sleep(POLL_MS, undefined, { signal: caller.signal });
        if (!running()) throw new RunError(hosted.death());
        if (performance.now() < deadline) continue;
        const what = `was not ready at ${problem.url} within ${formatDuration(launch.timeoutMs)}`;
        throw new RunError(withTail(`${what}: ${printable(problem.message).replace(/[.\s]+$/, '')}`));
      }
    }
    return hosted;
  } catch (error) {
    await hosted.stop();
    throw error;
  }
}
