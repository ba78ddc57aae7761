import { defineConfig } from 'vitest/config';
import { vitestPlugin } from './scripts/build-plugins.js';

const QUICK = {
  name: 'quick',
  include: ['test/!(slow|real)/**/*.test.{ts,tsx}'],
  testTimeout: 120_000,
  hookTimeout: 120_000,
};
const SLOW = { ...QUICK, name: 'slow', include: ['test/slow/*.test.ts'] };
// vLLM takes over a minute to start on a busy machine, and two at once would disturb each other's timing.
const REAL = {
  name: 'real',
  include: ['test/real/*.test.ts'],
  testTimeout: 360_000,
  hookTimeout: 360_000,
  fileParallelism: false,
};

// The wire tests that use real sockets run a second time, through undici's own socket.
const STOCK_SOCKET = {
  ...QUICK,
  name: 'stock socket',
  include: ['test/wire/{chunks,faults,recorded,sockets,transport}.test.ts'],
  env: { RUNNER_NO_DIRECT_SOCKET: '1' },
};

const { RUNNER_REAL_TESTS, RUNNER_SLOW_TESTS } = process.env;
const suites = RUNNER_REAL_TESTS ? [REAL] : RUNNER_SLOW_TESTS ? [SLOW] : [QUICK, STOCK_SOCKET];

export default defineConfig({
  plugins: [vitestPlugin],
  // The display loads React's production build, which has no development form of JSX.
  oxc: { jsx: { development: false } },
  test: { maxWorkers: 2, projects: suites.map((test) => ({ extends: true, test })) },
});
