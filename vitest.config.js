import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: [process.env.RUNNER_SLOW_TESTS ? 'test/slow/*.test.ts' : 'test/!(slow)/**/*.test.{ts,tsx}'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
  },
});
