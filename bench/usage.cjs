// Preloaded into a measured process: as it exits, it writes down the CPU time and peak memory of all its threads.
if (require('node:worker_threads').isMainThread) {
  process.on('exit', () =>
    require('node:fs').writeFileSync(process.env.BENCH_USAGE, JSON.stringify(process.resourceUsage())),
  );
}
