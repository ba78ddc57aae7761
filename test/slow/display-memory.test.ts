import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, it, vi } from 'vitest';
import { openDisplay } from '../../src/ui/display';
import { ended, INTERACTIVE, phase, pulse, started, terminalStream, trial } from '../ui/support';

const PULSES_PER_MINUTE = 240;

function memoryInUse() {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

it('holds no more after half an hour on a terminal than after ten minutes', { timeout: 600_000 }, async () => {
  for (const [name, value] of Object.entries(INTERACTIVE)) vi.stubEnv(name, value);
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'setTimeout', 'clearTimeout', 'Date'] });
  let frames = 0;
  const display = await openDisplay(terminalStream(80, 24, (text) => (frames += text.includes('TTFT') ? 1 : 0)));
  display.show(started([phase('steady', { trials: 30, estimateMs: 1_800_000 })]));
  display.show({ type: 'phase', index: 0 });

  const used = [];
  for (let minute = 0; minute < 30; minute++) {
    display.show(trial({ trial: minute, durationMs: 60_000 }));
    for (let count = 1; count <= PULSES_PER_MINUTE; count++) {
      // Many lines differ in every frame, so that anything which remembers them shows.
      const n = minute * PULSES_PER_MINUTE + count;
      const text = `request ${n} timed out … `.repeat(3);
      const lastError = { status: 'timeout', message: text };
      display.show({ type: 'notice', text });
      display.show(
        pulse(count, { ttftMs: new Array(50).fill(n), inFlight: n, tokens: n % 97, stage: text, lastError }),
      );
      await vi.advanceTimersByTimeAsync(250);
    }
    display.show(ended());
    used.push(memoryInUse());
  }
  await display.close();

  expect(frames).toBeGreaterThan(7000);
  expect(used.at(-1) - used[9]).toBeLessThan(2_000_000);
});
