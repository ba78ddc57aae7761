import { Writable } from 'node:stream';
import { WriteStream } from 'node:tty';
import xterm from '@xterm/headless';
import { advance, initialState } from '../../src/ui/state';
import { CHAT, check, point } from '../report/fixtures';

export function phase(name, rest = {}) {
  return { name, kind: 'run', trials: 1, estimateMs: 10_000, ...rest };
}

export function started(phases = [phase('steady')], rest = {}) {
  return { type: 'started', name: 'chat', directory: 'results/chat', simulated: false, maxLagMs: 50, phases, ...rest };
}

export function trial(rest = {}) {
  const preview = {
    phase: 'steady',
    params: {},
    trial: 0,
    measured: true,
    durationMs: 10_000,
    requests: null,
    concurrency: null,
  };
  return { type: 'trial', trial: { ...preview, ...rest } };
}

/** The `count`th quarter of a second, at 8 requests and 400 tokens a second. */
export function pulse(count, rest = {}) {
  const load = { stage: null, offeredRate: 8, sent: 2, ended: { ok: 2 }, tokens: 100, inFlight: 5, queued: 0 };
  const timing = { ttftMs: [40, 80], tpotMs: [10, 10], lastError: null, lagMs: 1, busyShare: 0.1 };
  return { type: 'pulse', pulse: { atMs: count * 250, ...load, ...timing, ...rest } };
}

export function pulses(count, rest) {
  return Array.from({ length: count }, (_, index) => pulse(index + 1, rest));
}

export function ended(params = {}, checks = [check({ params })]) {
  return { type: 'trial-ended', result: point(CHAT, { params }), checks };
}

export function stateAfter(events) {
  return events.reduce((state, event) => advance(state, event, 0), initialState(0));
}

/** A stream that says it is a terminal, and hands what is written to `receive`. */
export function terminalStream(columns, rows, receive) {
  const stream = new Writable({
    decodeStrings: false,
    write(text, _encoding, done) {
      receive(text);
      done();
    },
  });
  return Object.assign(stream, { isTTY: true, columns, rows, hasColors: WriteStream.prototype.hasColors });
}

/** A real terminal emulator, to see what a user would. */
export function emulator(columns, rows) {
  const terminal = new xterm.Terminal({ cols: columns, rows, convertEol: true, allowProposedApi: true });
  const written = [];
  const stream = terminalStream(columns, rows, (text) => {
    written.push(text);
    terminal.write(text);
  });
  return {
    stream,
    written,
    resize(newColumns, newRows) {
      terminal.resize(newColumns, newRows);
      Object.assign(stream, { columns: newColumns, rows: newRows }).emit('resize');
    },
    /** The screen, with the scrollback above it if `whole`. */
    async text(whole = false) {
      await new Promise((resolve) => terminal.write('', resolve));
      const buffer = terminal.buffer.active;
      const lines = Array.from({ length: buffer.length }, (_, row) => buffer.getLine(row).translateToString(true));
      return lines
        .slice(whole ? 0 : buffer.baseY)
        .join('\n')
        .trimEnd();
    },
  };
}

/** The environment of someone at a colour terminal. */
export const INTERACTIVE = {
  TERM: 'xterm-256color',
  CI: undefined,
  CONTINUOUS_INTEGRATION: undefined,
  NO_COLOR: undefined,
  FORCE_COLOR: undefined,
  NODE_ENV: undefined,
};
