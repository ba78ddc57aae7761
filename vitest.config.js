import { defineConfig } from 'vitest/config';
import { vitestPlugin } from './scripts/build-plugins.js';

export default defineConfig({
  plugins: [vitestPlugin],
  test: {
    include: [process.env.RUNNER_SLOW_TESTS ? 'test/slow/*.test.ts' : 'test/!(slow)/**/*.test.{ts,tsx}'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
  },
});
