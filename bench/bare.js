// The floors that the runner is measured against: closed loops that only stamp what arrives.
//   node bare.js socket|undici PORT STREAMS TOKENS SECONDS
import { connect } from 'node:net';

const [kind, port, streams, tokens, seconds] = process.argv.slice(2).map((word) => Number(word) || word);
const body = JSON.stringify({
  model: 'fixed',
  messages: [{ role: 'user', content: ' word'.repeat(32) }],
  max_tokens: tokens,
  stream: true,
});
const path = '/v1/chat/completions';
const { Client } = kind === 'undici' ? await import('undici') : {};
const startMs = performance.now();
const isOver = () => performance.now() - startMs > seconds * 1000;
let lastMs = 0;

function readSocket(done) {
  const request = `POST ${path} HTTP/1.1\r\nhost: bench\r\ncontent-length: ${body.length}\r\n\r\n${body}`;
  const socket = connect({ port, host: '127.0.0.1', noDelay: true }, () => socket.write(request));
  socket.on('data', (bytes) => {
    lastMs = performance.now();
    // Only the last chunk of a response ends in "0\r\n\r\n".
    if (bytes[bytes.length - 5] !== 0x30 || bytes[bytes.length - 4] !== 0x0d) return;
    if (isOver()) socket.end(done);
    else socket.write(request);
  });
}

function readUndici(done) {
  const client = new Client(`http://127.0.0.1:${port}`);
  const send = () =>
    client.dispatch({ path, method: 'POST', headers: { 'content-type': 'application/json' }, body }, handler);
  const handler = {
    onRequestStart() {},
    onResponseData() {
      lastMs = performance.now();
    },
    onResponseEnd: () => (isOver() ? done() : send()),
    onResponseError: (_controller, error) => queueMicrotask(() => Promise.reject(error)),
  };
  send();
}

await Promise.all(Array.from({ length: streams }, () => new Promise(kind === 'socket' ? readSocket : readUndici)));
console.log(lastMs - startMs);
process.exit();
