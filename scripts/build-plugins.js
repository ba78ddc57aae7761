// What the build and the tests must resolve alike: `?bundle` and `?validators` imports, and transformers.js.
import { readFileSync } from 'node:fs';
import Ajv from 'ajv';
import standaloneCode from 'ajv/dist/standalone/index.js';
import { build } from 'esbuild';
import { TRANSFORMERS, transformersWithoutRuntime } from './build-pinned.js';

const BUNDLE = '?bundle';
const VALIDATORS = '\0validators';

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
    return (
      await bundleInMemory(TRANSFORMERS, { format: 'esm', platform: 'node', plugins: [transformersWithoutRuntime] })
    ).code;
  },
};
