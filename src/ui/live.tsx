// The display on a terminal, drawn by Ink.
import { Writable } from 'node:stream';
import { type Instance, render } from 'ink';
import type { Display, RunEvent } from '../core/progress';
import { Terminal } from '../report/terminal';
import { Frame, type Screen } from './frame';
import { noticeLines } from './notices';
import { advance, initialState } from './state';

const REDRAW_EVERY_MS = 250;
const CLEAR_SCREEN = '\u001b[H\u001b[J';

/** Ink gets a pane that has no height and never resizes: when its terminal shrinks, it erases the scrollback. */
function mount(stream: NodeJS.WriteStream, columns: number): Instance {
  const pane = new Writable({
    decodeStrings: false,
    write(text: string, _encoding, done): void {
      stream.write(text);
      done();
    },
  });
  const stdout = Object.assign(pane, { isTTY: true, columns }) as NodeJS.WriteStream;
  return render(null, { stdout, exitOnCtrlC: false, patchConsole: false });
}

function screenOf(stream: NodeJS.WriteStream): Screen {
  // A pseudo-terminal that nobody has sized reports 0 by 0.
  return { columns: stream.columns || 80, rows: stream.rows || 24, color: stream.hasColors() };
}

export function openLiveDisplay(stream: NodeJS.WriteStream): Display {
  let state = initialState(performance.now());
  let screen = screenOf(stream);
  let ink = mount(stream, screen.columns);

  const followResize = (): void => {
    const { columns, rows } = screen;
    screen = screenOf(stream);
    if (screen.columns === columns && screen.rows === rows) return;
    // Terminals differ in how they rewrap old lines, so nothing tells how many there are to erase.
    ink.unmount();
    stream.write(CLEAR_SCREEN);
    ink = mount(stream, screen.columns);
  };
  const timer = setInterval(() => {
    followResize();
    ink.rerender(<Frame state={state} now={performance.now()} screen={screen} />);
  }, REDRAW_EVERY_MS).unref();

  return {
    show(event: RunEvent): void {
      state = advance(state, event, performance.now());
    },
    async close(): Promise<void> {
      clearInterval(timer);
      followResize();
      ink.clear();
      ink.unmount();
      // Some, such as a warm-up's failures, are in no summary.
      const notices = noticeLines(new Terminal({ color: screen.color, width: screen.columns }), state.notices);
      if (notices.length > 0) stream.write(`${notices.join('\n')}\n\n`);
    },
  };
}
