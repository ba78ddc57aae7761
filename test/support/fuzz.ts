/** A quick seeded run, or with RUNNER_FUZZ_SECONDS a long one from a fresh seed. */
export function runs(numRuns) {
  const seconds = Number(process.env.RUNNER_FUZZ_SECONDS);
  return seconds > 0 ? { numRuns: Infinity, interruptAfterTimeLimit: seconds * 1000 } : { numRuns, seed: 1 };
}
