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

// The wire tests that use real sockets or recorded frames run a second time, through undici's own socket and with every frame parsed.
const WITHOUT_SHORTCUTS = {
  ...QUICK,
  name: 'without shortcuts',
  include: ['test/wire/{chunks,faults,recorded,sockets,transport}.test.ts'],
  env: { RUNNER_NO_DIRECT_SOCKET: '1', RUNNER_NO_FRAME_SHORTCUT: '1' },
};

const { RUNNER_REAL_TESTS, RUNNER_SLOW_TESTS } = process.env;
const suites = RUNNER_REAL_TESTS ? [REAL] : RUNNER_SLOW_TESTS ? [SLOW] : [QUICK, WITHOUT_SHORTCUTS];

export default defineConfig({
  plugins: [vitestPlugin],
  // The display loads React's production build, which has no development form of JSX.
  oxc: { jsx: { development: false } },
  test: { maxWorkers: 2, projects: suites.map((test) => ({ extends: true, test })) },
});
