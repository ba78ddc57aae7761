// The simulator as a child process, so that its work is not measured with the client's.
import type { SimulatorSettings } from '../core/simulation';
import { startSimulator } from './server';

interface StartMessage {
  settings: SimulatorSettings;
  nodes?: number;
  backends?: number;
}

// Ctrl-C reaches the whole process group, but the parent still has sessions to close here.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
process.on('disconnect', () => process.exit());

process.once('message', async ({ settings, ...layout }: StartMessage) => {
  const { urls, backends } = await startSimulator(settings, { ...layout, host: '127.0.0.1', port: 0 });
  if (!process.connected) process.exit();
  process.send?.({ urls, backends });
});
