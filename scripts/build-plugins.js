// What the build and the tests must resolve alike: `?bundle` and `?validators` imports, and the tokenizer part of transformers.js.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import Ajv from 'ajv';
import standaloneCode from 'ajv/dist/standalone/index.js';
import { build } from 'esbuild';

const BUNDLE = '?bundle';
const VALIDATORS = '\0validators';
const TRANSFORMERS = '@huggingface/transformers';

/** Keeps `PreTrainedTokenizer`, and leaves out tensors (which load an inference runtime) and the library's downloader. */
export const tokenizersOnly = {
  name: 'tokenizers-only',
  setup(bundler) {
    bundler.onResolve({ filter: new RegExp(`^${TRANSFORMERS}$`) }, () => ({
      path: resolve(createRequire(import.meta.url).resolve(TRANSFORMERS), '../../src/tokenization_utils.js'),
    }));
    bundler.onLoad({ filter: /transformers.src.utils.(.*\W)?(tensor|hub|logger|get_tokenizer_files)\.js$/ }, () => ({
      contents: 'export class Tensor {}; export const logger = console; export let getModelJSON, get_tokenizer_files;',
    }));
  },
};

/** undici's entry loads fetch, WebSocket, caches and mocks too. The transport, which every thread loads, needs none. */
export const dispatchOnly = {
  name: 'dispatch-only',
  setup(bundler) {
    const parts = { Client: 'dispatcher/client', ProxyAgent: 'dispatcher/proxy-agent', buildConnector: 'core/connect' };
    const lines = Object.entries(parts).map(
      ([name, path]) => `export { default as ${name} } from 'undici/lib/${path}.js';`,
    );
    // The proxy agent opens its tunnels with this method, which the entry would add.
    const connect = `import Dispatcher from 'undici/lib/dispatcher/dispatcher.js'; import connect from 'undici/lib/api/api-connect.js'; Dispatcher.prototype.connect = connect;`;
    bundler.onResolve({ filter: /^undici$/ }, ({ importer }) =>
      /src.http./.test(importer) ? { path: 'undici', namespace: 'dispatch' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'dispatch' }, () => ({
      contents: [...lines, connect].join('\n'),
      resolveDir: '.',
    }));
  },
};

async function bundleInMemory(entry, options) {
  const { outputFiles, metafile } = await build({
    entryPoints: [entry],
    bundle: true,
    write: false,
    metafile: true,
    ...options,
  });
  return { code: outputFiles[0].text, metafile };
}

async function bundleAsText(path) {
  const { code, metafile } = await bundleInMemory(path, { format: 'iife', target: 'es2022', minify: true });
  return { module: `export default ${JSON.stringify(code)};`, metafile };
}

/** `import text from './page.ts?bundle'` gives that browser entry as one script. Each is added to `metafiles`. */
export function browserBundles(metafiles) {
  return {
    name: 'browser-bundles',
    setup(bundler) {
      bundler.onLoad({ filter: /./, namespace: 'file' }, async ({ path, suffix }) => {
        if (suffix !== BUNDLE) return undefined;
        const { module, metafile } = await bundleAsText(path);
        metafiles.push(metafile);
        return { contents: module };
      });
    },
  };
}

/** The plan's schema as AJV compiles it, with references ruled out: they are filled in before it is used. */
function validatorsOf(path) {
  const schema = JSON.parse(readFileSync(path, 'utf8'), (_key, value) =>
    value?.if?.$ref?.endsWith('/Reference') ? value.else : value,
  );
  const ajv = new Ajv({ allErrors: true, verbose: true, strictTypes: false, code: { source: true, esm: true } });
  const definition = (name) => `plan#/definitions/${name}Document`;
  const refs = {
    plan: 'plan',
    server: definition('Server'),
    workload: definition('Workload'),
    phase: definition('Phase'),
  };
  return `${standaloneCode(ajv.addSchema(schema, 'plan'), refs)}; export default { ${Object.keys(refs)} };`;
}

export const schemaValidators = {
  name: 'schema-validators',
  setup(bundler) {
    bundler.onLoad({ filter: /\.schema\.json$/ }, ({ path }) => ({ contents: validatorsOf(path) }));
  },
};

export const vitestPlugin = {
  name: 'as-built',
  enforce: 'pre',
  resolveId: (id) => (id === TRANSFORMERS ? `\0${id}` : id.endsWith('?validators') ? VALIDATORS : undefined),
  async load(id) {
    if (id === VALIDATORS) return validatorsOf('schemas/plan.schema.json');
    if (id.endsWith(BUNDLE)) return (await bundleAsText(id.slice(0, -BUNDLE.length))).module;
    if (id !== `\0${TRANSFORMERS}`) return undefined;
    return (await bundleInMemory(TRANSFORMERS, { format: 'esm', platform: 'node', plugins: [tokenizersOnly] })).code;
  },
};
