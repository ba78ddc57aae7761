const seconds = Number(process.env.RUNNER_FUZZ_SECONDS);

/** Seeded and quick; with RUNNER_FUZZ_SECONDS, that long with a fresh seed. */
export const runs = (numRuns) =>
  seconds > 0 ? { numRuns: Infinity, interruptAfterTimeLimit: seconds * 1000 } : { numRuns, seed: 1 };
