// What the build and the tests must resolve alike: `?bundle` imports, and the tokenizer part of transformers.js.
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { build } from 'esbuild';

const BUNDLE = '?bundle';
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

export const vitestPlugin = {
  name: 'as-built',
  enforce: 'pre',
  resolveId: (id) => (id === TRANSFORMERS ? `\0${TRANSFORMERS}` : undefined),
  async load(id) {
    if (id.endsWith(BUNDLE)) return (await bundleAsText(id.slice(0, -BUNDLE.length))).module;
    if (id !== `\0${TRANSFORMERS}`) return undefined;
    return (await bundleInMemory(TRANSFORMERS, { format: 'esm', platform: 'node', plugins: [tokenizersOnly] })).code;
  },
};
