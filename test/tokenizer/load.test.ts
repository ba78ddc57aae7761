import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { loadTokenizer } from '../../src/tokenizer/load';
import { InputError } from '../../src/util/errors';
import { tinyTokenizer } from '../support/tiny-model';
import { realTokenizer } from './support';

const FILE = JSON.stringify(tinyTokenizer(['red', 'door']));
const SHA256 = createHash('sha256').update(FILE).digest('hex');

let directory: string;
let hub: Awaited<ReturnType<typeof serve>>;

async function serve(answer) {
  const mock = { answer, requests: [] };
  const server = createServer((request, response) => {
    mock.requests.push({ path: request.url, authorization: request.headers.authorization });
    mock.answer(request, response);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(mock, { server, url: `http://127.0.0.1:${server.address().port}` });
}

function write(path, text) {
  mkdirSync(dirname(join(directory, path)), { recursive: true });
  writeFileSync(join(directory, path), text);
}

async function refusal(reference) {
  const error = await loadTokenizer(reference, directory).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  return error.message;
}

beforeEach(async () => {
  directory = mkdtempSync(join(tmpdir(), 'runner-tokenizer-'));
  hub = await serve((_, response) => response.end(FILE));
  for (const name of Object.keys(process.env)) if (/^HF_|_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  vi.stubEnv('HF_HOME', join(directory, 'home'));
  vi.stubEnv('HF_ENDPOINT', hub.url);
});

afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(directory, { recursive: true });
});

describe('from disk', () => {
  test.for(['org/model', './org/model/', 'org/model/tokenizer.json'])('%s is relative to the plan', async (path) => {
    write('org/model/tokenizer.json', FILE);
    const tokenizer = await loadTokenizer(path, directory);
    expect(tokenizer.sha256).toBe(SHA256);
    expect(tokenizer.encode('red door')).toHaveLength(2);
    expect(tokenizer.decode(tokenizer.encode('red , 门'))).toBe('red , 门');
    expect(tokenizer.decode(tokenizer.encode(''))).toBe('');
    expect(hub.requests).toEqual([]);
  });

  test('no special token is added', async () => {
    const tokenizer = await realTokenizer('llama2');
    expect(tokenizer.encode('Hello world').map((id) => tokenizer.decode([id]).trim())).toEqual(['Hello', 'world']);
  });

  test('a byte order mark is no obstacle', async () => {
    write('tokenizer.json', `\ufeff${FILE}`);
    expect((await loadTokenizer('.', directory)).encode('red door')).toHaveLength(2);
  });

  test.for([
    ['cut short', FILE.slice(0, 200), /not a valid tokenizer\.json/],
    ['of another kind', '{"model_max_length": 4096}', /not a valid tokenizer\.json/],
    ['never fetched', 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n', /git lfs pull/],
  ])('a file that is %s is refused by name', async ([, text, cause]) => {
    write('model/tokenizer.json', text);
    const message = await refusal('model');
    expect(message).toContain(join(directory, 'model/tokenizer.json'));
    expect(message).toMatch(cause);
  });

  test.for(['./missing', 'missing/tokenizer.json', 'a/b/c', '../missing', '.'])('%s is no Hub id', async (path) => {
    expect(await refusal(path)).toMatch(/no such file/);
    expect(hub.requests).toEqual([]);
  });
});

describe('from the Hub', () => {
  const path = '/org/model/resolve/main/tokenizer.json';
  const load = async () => (await loadTokenizer('org/model', directory)).sha256;

  test('it is downloaded once', async () => {
    expect([await load(), await load()]).toEqual([SHA256, SHA256]);
    expect(hub.requests).toEqual([{ path, authorization: undefined }]);
  });

  test('HF_HUB_OFFLINE sends nothing, and still finds what the cache holds', async () => {
    vi.stubEnv('HF_HUB_OFFLINE', '1');
    expect(await refusal('org/model')).toMatch(/not in the cache, and HF_HUB_OFFLINE is set/);
    write('home/hub/models--org--model/refs/main', 'abc123');
    write('home/hub/models--org--model/snapshots/abc123/tokenizer.json', FILE);
    expect(await load()).toBe(SHA256);
    expect(hub.requests).toEqual([]);
  });

  test('the token follows a redirect within the Hub, and no other', async () => {
    vi.stubEnv('HF_TOKEN', 'hf_secret\n');
    const store = await serve((_, response) => response.end(FILE));
    hub.answer = (request, response) =>
      response.writeHead(307, { location: request.url === path ? '/moved' : `${store.url}/blob` }).end();
    expect(await load()).toBe(SHA256);
    expect(hub.requests.map((request) => request.authorization)).toEqual(['Bearer hf_secret', 'Bearer hf_secret']);
    expect(store.requests).toEqual([{ path: '/blob', authorization: undefined }]);
  });

  test('it goes through the proxy', async () => {
    const proxy = await serve((_, response) => response.writeHead(405).end());
    const tunnels = [];
    proxy.server.on('connect', (request, client) => {
      tunnels.push(`http://${request.url}`);
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      const upstream = connect(hub.server.address().port, '127.0.0.1');
      for (const socket of [client, upstream]) socket.on('error', () => socket.destroy());
      client.pipe(upstream).pipe(client);
    });
    vi.stubEnv('HTTP_PROXY', proxy.url);
    expect(await load()).toBe(SHA256);
    expect(tunnels).toEqual([hub.url]);
  });

  test.for([
    ['a gated model', (response) => response.writeHead(401).end(), /HTTP 401.*HF_TOKEN/],
    ['a missing file', (response) => response.writeHead(404).end(), /HTTP 404.*has a tokenizer\.json/],
    ['a login page', (response) => response.end('<html>'), /not a valid tokenizer\.json/],
    ['a broken connection', (response) => response.write('{', () => response.destroy()), /download from 127.* failed/],
    ['a redirect loop', (response) => response.writeHead(302, { location: path }).end(), /download from 127.* failed/],
  ])('%s is explained and not cached', async ([, answer, cause]) => {
    vi.stubEnv('HF_TOKEN', 'hf_secret');
    hub.answer = (_, response) => answer(response);
    const message = await refusal('org/model');
    expect(message).toMatch(cause);
    expect(message).not.toContain('hf_secret');
    hub.answer = (_, response) => response.end(FILE);
    expect(await load()).toBe(SHA256);
  });

  test('a cache that cannot be written is no failure', async () => {
    write('home', 'a file where the folder should be');
    expect(await load()).toBe(SHA256);
  });
});
