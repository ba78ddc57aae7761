import { start, until } from './runner';

/** Settings under which the simulator answers at once. */
export const INSTANT = { ttft: '0ms', itl: '0ms', prefill_speed: 'unlimited' };

/** A simulator that outlives a run, so that its cache does too. Gives its URL. */
export async function simulator(settings) {
  const sets = Object.entries(settings).flatMap(([name, value]) => ['--set', `${name}=${value}`]);
  const { output } = start(['simulate', '--port', '0', ...sets]);
  const url = () => /http:\/\/127\.0\.0\.1:\d+/.exec(output.stdout + output.stderr)?.[0];
  await until(url);
  return url();
}
