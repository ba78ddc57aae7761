// Bundles src/ into dist/. One bundle starts several times faster than hundreds of modules.
import { rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { noticesFor } from './build-notices.js';
import { transformersWithoutRuntime, undiciDispatchOnly } from './build-pinned.js';
import { browserBundles, schemaValidators } from './build-plugins.js';

const entries = {
  cli: 'src/cli/main.ts',
  api: 'src/api.ts',
  worker: 'src/threads/worker.ts',
  simulator: 'src/simulator/process.ts',
};

rmSync('dist', { recursive: true, force: true });
const browserMetafiles = [];
const { metafile } = await build({
  entryPoints: entries,
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  packages: 'bundle',
  external: ['piscina', 'ink', 'react'],
  // Bundled CommonJS packages call require() for Node's own modules.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  plugins: [transformersWithoutRuntime, undiciDispatchOnly, schemaValidators, browserBundles(browserMetafiles)],
  // Less to parse at every start. Names are kept, for stacks and profiles.
  minifyWhitespace: true,
  lineLimit: 200,
  // The maps name files and lines. The sources themselves would more than double the package.
  sourcemap: true,
  sourcesContent: false,
  metafile: true,
  logLevel: 'warning',
});
writeFileSync('dist/THIRD-PARTY-NOTICES.txt', noticesFor([metafile, ...browserMetafiles]));
