import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { openDisplay } from '../../src/ui/display';
import { AWKWARD, check } from '../report/fixtures';
import { emulator, ended, INTERACTIVE, pulse, pulses, started, trial } from './support';

const OPENING = [started(), { type: 'phase', index: 0 }, trial({ durationMs: 12_000 })];

beforeEach(() => {
  for (const [name, value] of Object.entries(INTERACTIVE)) vi.stubEnv(name, value);
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
});

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

async function open(terminal, events = [...OPENING, ...pulses(8)]) {
  const display = await openDisplay(terminal.stream);
  for (const event of events) display.show(event);
  return display;
}

function redrawUntil(terminal, expected) {
  vi.advanceTimersByTime(250);
  return expect.poll(() => terminal.text(), { timeout: 10_000 }).toMatch(expected);
}

describe('on a terminal', () => {
  it('draws in place, then gives back the screen and the cursor', async () => {
    const terminal = emulator(80, 24);
    terminal.stream.write('$ runner plan.yaml\n');
    const display = await open(terminal);
    await redrawUntil(terminal, /16 ok/);
    display.show(pulse(9));
    await redrawUntil(terminal, /18 ok/);
    expect((await terminal.text(true)).match(/TTFT/g)).toHaveLength(1);
    expect(terminal.written.join('')).toContain('\u001b[36m');
    await display.close();
    terminal.stream.write('the summary\n');
    expect(await terminal.text(true)).toBe('$ runner plan.yaml\nthe summary');
    expect(
      terminal.written
        .join('')
        .match(/\[\?25[hl]/g)
        .at(-1),
    ).toBe('[?25h');
  });

  it('draws by the clock, not for each event, and leaves stdin and NODE_ENV alone', async () => {
    const terminal = emulator(80, 24);
    const display = await open(terminal, [...OPENING, ...pulses(1000)]);
    await redrawUntil(terminal, /2,000 ok/);
    expect(terminal.written.filter((text) => text.includes('TTFT'))).toHaveLength(1);
    expect(process.env.NODE_ENV).toBeUndefined();
    expect(process.stdin.listenerCount('readable') + process.stdin.listenerCount('data')).toBe(0);
    await display.close();
  });

  it('follows a resize without erasing the scrollback', async () => {
    const terminal = emulator(100, 30);
    terminal.stream.write(`long ago\n${'\n'.repeat(50)}`);
    const display = await open(terminal);
    await redrawUntil(terminal, /━┄{40}/);
    terminal.resize(50, 8);
    await redrawUntil(terminal, /^(?![\s\S]*TPOT)Run +━+┄{3,9} /);
    terminal.resize(100, 30);
    await redrawUntil(terminal, /^chat +results\/chat\n[\s\S]*TPOT/);
    await display.close();
    expect(await terminal.text()).toBe('');
    expect(await terminal.text(true)).toContain('long ago');
  });

  it('leaves its notices on the screen', async () => {
    const terminal = emulator(80, 24);
    const display = await open(terminal, [
      ...OPENING,
      ...['First.', 'Second.'].map((text) => ({ type: 'notice', text })),
    ]);
    await redrawUntil(terminal, /TTFT[\s\S]*! Second./);
    await display.close();
    expect(await terminal.text()).toBe('! First.\n! Second.');
  });

  it('honours NO_COLOR', async () => {
    vi.stubEnv('NO_COLOR', '1');
    const terminal = emulator(80, 24);
    const display = await open(terminal);
    await redrawUntil(terminal, /16 ok/);
    await display.close();
    expect(terminal.written.join('')).not.toMatch(/\[[\d;]*m/);
  });
});

it.each([
  ['a pipe', false, {}],
  ['a dumb terminal', true, { TERM: 'dumb' }],
  ["a CI job's terminal", true, { CI: 'true' }],
])('writes plain lines to %s', async (_, isTTY, env) => {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const { stream, written } = emulator(80, 24);
  const display = await open({ stream: Object.assign(stream, { isTTY }) }, [
    ...OPENING,
    ...pulses(48),
    ended({}, [check({ verdict: 'fail', value: 900 })]),
    { type: 'notice', text: AWKWARD },
  ]);
  await display.close();
  expect(written.map((line) => line.replace(/^\[.*?\] +|\n$/g, ''))).toEqual([
    'Running chat, into results/chat',
    'Phase 1 of 1: steady',
    'steady: started',
    expect.stringMatching(/^7s left, 40 ok, 5 in flight, 8.00 req\/s, 400 tok\/s, TTFT p50 /),
    expect.stringMatching(/^2s left, 80 ok/),
    'steady: 100 ok, 8.00 req/s, 563 tok/s, TTFT p50 50.0ms p99 150ms',
    'not met: ttft.p99 < 500ms in steady, with 900ms',
    expect.stringMatching(/^\P{Cc}+$/u),
  ]);
});
