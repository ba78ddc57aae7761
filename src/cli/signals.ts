import { EXIT } from './exit';

/** The first signal aborts with its exit code, which stops the run in good order. The second exits at once. */
export function interruptOnSignals(): AbortController {
  const interrupt = new AbortController();
  let firstAt: number | undefined;
  for (const [name, code] of [
    ['SIGINT', EXIT.interrupted],
    ['SIGTERM', EXIT.terminated],
    ['SIGHUP', EXIT.terminated],
  ] as const) {
    process.on(name, () => {
      // npm passes on a Ctrl-C that the terminal has already sent us.
      if (firstAt !== undefined && performance.now() - firstAt > 20) process.exit(interrupt.signal.reason);
      firstAt ??= performance.now();
      interrupt.abort(code);
    });
  }
  return interrupt;
}
