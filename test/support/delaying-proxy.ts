import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** Passes bytes on to a port on loopback, `delayMs` late. Replies come back at once. */
export async function startDelayingProxy(port: number, delayMs: number) {
  const sockets = new Set();
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port, host: '127.0.0.1', noDelay: true });
    client.on('data', (bytes) => setTimeout(() => upstream.write(bytes), delayMs));
    upstream.pipe(client);
    for (const socket of [client, upstream]) sockets.add(socket.on('error', () => client.destroy()));
    client.on('close', () => upstream.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  return { url: `http://127.0.0.1:${server.address().port}`, stop };
}
