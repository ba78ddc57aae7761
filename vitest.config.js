import { defineConfig } from 'vitest/config';
import { vitestPlugin } from './scripts/build-plugins.js';

const QUICK = { include: ['test/!(slow|real)/**/*.test.{ts,tsx}'], testTimeout: 120_000, hookTimeout: 120_000 };
const SLOW = { ...QUICK, include: ['test/slow/*.test.ts'] };
// vLLM takes over a minute to start on a busy machine, and two at once would disturb each other's timing.
const REAL = { include: ['test/real/*.test.ts'], testTimeout: 360_000, hookTimeout: 360_000, fileParallelism: false };

const { RUNNER_REAL_TESTS, RUNNER_SLOW_TESTS } = process.env;

export default defineConfig({
  plugins: [vitestPlugin],
  test: { maxWorkers: 2, ...(RUNNER_REAL_TESTS ? REAL : RUNNER_SLOW_TESTS ? SLOW : QUICK) },
});
