import { once } from 'node:events';
import { simulatorSettings } from '../plan/settings';
import { startSimulator } from '../simulator/server';
import { messageOf, RunError } from '../util/errors';
import { EXIT } from './exit';
import { print } from './output';

export async function simulateCommand({
  port,
  host,
  set = [],
}: {
  port: number;
  host: string;
  set?: string[];
}): Promise<number> {
  const settings = simulatorSettings(set);
  const simulator = await startSimulator(settings, { port, host }).catch((error) => {
    throw new RunError(`The simulator could not listen: ${messageOf(error)}.\nChoose another --port.`);
  });
  print(`Simulating ${settings.engine ?? 'vllm'} at ${simulator.urls[0]}`);
  await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  await simulator.close();
  return EXIT.pass;
}
