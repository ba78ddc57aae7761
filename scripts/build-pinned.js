// The two packages that are not bundled as they come. docs/building.md says why, and what to do on an upgrade.
import assert from 'node:assert';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';

export const TRANSFORMERS = '@huggingface/transformers';

/** The versions with which everything under "Private ways" in docs/building.md was checked. */
const CHECKED = { [TRANSFORMERS]: '4.3.2', undici: '7.30.5' };

const require = createRequire(import.meta.url);

function checkedManifest(name) {
  const manifest = JSON.parse(readFileSync(`node_modules/${name}/package.json`, 'utf8'));
  assert(
    manifest.version === CHECKED[name],
    `${name} is ${manifest.version}, but the build was checked with ${CHECKED[name]}. See "Upgrading" in docs/building.md.`,
  );
  return manifest;
}

/**
 * Takes the entry that transformers.js exports for runtimes other than Node. The one for Node loads a native inference
 * runtime in a way that no bundler can replace, while this one imports its runtime by name.
 */
export const transformersWithoutRuntime = {
  name: 'transformers-without-runtime',
  setup(bundler) {
    const entry = resolve('node_modules', TRANSFORMERS, checkedManifest(TRANSFORMERS).exports.default.default);
    bundler.onResolve({ filter: new RegExp(`^${TRANSFORMERS}$`) }, () => ({ path: entry }));
    bundler.onResolve({ filter: /^onnxruntime-/ }, () => ({ path: resolve('scripts/left-out/index.js') }));
  },
};

/** What src/http imports from undici, and the private file that holds each. */
const UNDICI_PARTS = {
  Client: 'undici/lib/dispatcher/client.js',
  ProxyAgent: 'undici/lib/dispatcher/proxy-agent.js',
  buildConnector: 'undici/lib/core/connect.js',
};
/** The proxy agent opens its tunnels with `Dispatcher.prototype.connect`, which undici's entry would add. */
const DISPATCHER = 'undici/lib/dispatcher/dispatcher.js';
const CONNECT = 'undici/lib/api/api-connect.js';

function checkUndiciParts() {
  checkedManifest('undici');
  const undici = require('undici');
  const pairs = [
    ...Object.entries(UNDICI_PARTS).map(([name, path]) => [undici[name], path]),
    [undici.Dispatcher, DISPATCHER],
    [undici.Dispatcher.prototype.connect, CONNECT],
  ];
  for (const [exported, path] of pairs)
    assert(require(path) === exported, `${path} is no longer what undici exports. See docs/building.md.`);
}

/**
 * undici's entry also loads fetch, WebSocket, caches and mocks, which would cost every thread about 45 ms and 6 MB at
 * its start. So src/http gets only the parts that it uses.
 */
export const undiciDispatchOnly = {
  name: 'undici-dispatch-only',
  setup(bundler) {
    checkUndiciParts();
    const contents = [
      ...Object.entries(UNDICI_PARTS).map(([name, path]) => `export { default as ${name} } from '${path}';`),
      `import Dispatcher from '${DISPATCHER}';`,
      `import connect from '${CONNECT}';`,
      'Dispatcher.prototype.connect = connect;',
    ].join('\n');
    bundler.onResolve({ filter: /^undici$/ }, ({ importer }) =>
      /src.http./.test(importer) ? { path: 'undici', namespace: 'dispatch' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'dispatch' }, () => ({ contents, resolveDir: '.' }));
  },
};
