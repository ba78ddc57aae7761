// Node 20 cannot run TypeScript, and the calibration drives the product's own source.
import { build } from 'esbuild';
import { schemaValidators } from '../scripts/build-plugins.js';

const outfile = 'node_modules/.cache/bench.mjs';
await build({
  entryPoints: ['bench/main.ts'],
  outfile,
  bundle: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
  plugins: [schemaValidators],
});
await import(`../${outfile}`);
