import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { DEFAULT_SERVER } from '../../src/core/defaults';
import { Fleet } from '../../src/servers/fleet';

export function newFleet(log = []) {
  const fleet = new Fleet({
    signal: new AbortController().signal,
    tlsOf: () => ({}),
    log: (_server, line) => log.push(line),
    activity: () => {},
  });
  onTestFinished(() => fleet.close());
  return fleet;
}

export function serverAt({ url }, fields = {}) {
  return { ...DEFAULT_SERVER, name: 'main', protocol: 'openai-chat', urls: [{ url }], proxy: false, ...fields };
}

export const listing = (owner, ids = ['m'], fields = {}) => ({
  '/v1/models': { data: ids.map((id) => ({ id, owned_by: owner, ...fields })) },
});

export const paths = ({ posts }) => posts.map(({ path }) => path.replace(/timeout=\d+/, 'timeout'));

export async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

/** An orphan that nobody has reaped still takes signals, so Linux is asked for its state. */
export function isRunning(pid) {
  try {
    return process.platform === 'linux'
      ? !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))
      : process.kill(pid, 0);
  } catch {
    return false;
  }
}
