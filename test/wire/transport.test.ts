import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { call } from '../../src/http/call';
import { HttpTransport } from '../../src/http/transport';
import { mock, sendStream } from '../support/mock';

function calling(url, { signal = undefined, ...keys } = {}) {
  const transport = new HttpTransport();
  onTestFinished(() => transport.close());
  const endpoint = { url, headers: {}, keepAlive: true, proxy: null, tls: {}, ...keys };
  return () => call(transport, { endpoint, method: 'POST', path: '/', body: {}, timeoutMs: 60_000, signal });
}

test('an abort closes a socket that is still in its handshake', async () => {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const stop = new AbortController();
  const result = calling(`https://127.0.0.1:${server.address().port}`, { signal: stop.signal })();
  const [socket] = await once(server, 'connection');
  await once(socket, 'data');
  stop.abort();
  await once(socket, 'close');
  expect(await result).toMatchObject({ failure: { message: 'stopped' } });
});

test("llama-server's connection is not used again after a stream", async () => {
  const { url, sockets } = await mock((_call, response) => sendStream(response.setHeader('server', 'llama.cpp')));
  const send = calling(url);
  expect([(await send()).status, (await send()).status, sockets.length]).toEqual([200, 200, 2]);
});

test('a proxy that cannot be used is a failure, not a crash', async () => {
  const { url, sockets } = await mock();
  expect(await calling(url, { proxy: 'http://' })()).toMatchObject({ failure: { kind: 'connection' } });
  expect(sockets).toEqual([]);
});
