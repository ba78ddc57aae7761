import { fork } from 'node:child_process';
import { once } from 'node:events';
import type { Address, Server } from '../core/plan';
import { RunError } from '../util/errors';
import type { Hosted } from './hosts';

/** The simulator runs in a process of its own, so that it does not slow the client. It ends when this process does. */
export async function hostSimulator({ name, simulate, urls, backends }: Server): Promise<Hosted> {
  const child = fork(new URL('./simulator.js', import.meta.url), {
    execArgv: [],
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const exited = once(child, 'exit');
  child.send({ settings: simulate, nodes: Math.max(1, urls.length), backends: backends.length });
  const [ready] = await Promise.race([once(child, 'message'), exited.then(() => [])]);
  if (!ready) throw new RunError(`the simulator for the server "${name}" did not start`);
  const addresses = (list: string[]): Address[] => list.map((url) => ({ url }));
  return {
    addresses: { urls: addresses(ready.urls), backends: addresses(ready.backends) },
    death: () => (child.connected ? undefined : `The simulator for the server "${name}" has died.`),
    async stop() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}
