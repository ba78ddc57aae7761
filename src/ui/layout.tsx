// The components that the live display is built from.
import { Box, Text, Transform } from 'ink';
import { createContext, type ReactElement, type ReactNode, useContext } from 'react';
import { Terminal, widthOf } from '../report/terminal';
import { shorten } from './gauges';

export const MAX_WIDTH = 120;
export const LABEL_WIDTH = 8;

/** This paints the text. Ink's own colours ignore NO_COLOR, and follow stdout even when we draw on stderr. */
export const TerminalContext = createContext(new Terminal({ color: false, width: MAX_WIDTH }));

export function useTerminal(): Terminal {
  return useContext(TerminalContext);
}

/** Gives a line of text for the number of columns that the layout grants. */
type Draw = (room: number) => string;

/**
 * Ink 6 remembers every text that it has measured, for good, and live figures are never the same twice. So Ink lays out
 * a run of dots as wide as the text, and the text takes their place as it is drawn. Where there is too little room, Ink
 * wraps the dots, and the length of their first line tells how much there is.
 */
function Slot({ width, draw }: { width: number; draw: Draw }): ReactElement {
  return (
    <Transform transform={(dots, line) => (line === 0 ? draw(dots.length) : '')}>
      <Text>{'.'.repeat(Math.min(width, MAX_WIDTH))}</Text>
    </Transform>
  );
}

/** One line of text that may change. Use it in place of Ink's `Text`. It ends in "…" where it does not fit. */
export function Phrase({ text, width }: { text: string; width?: number }): ReactElement {
  return (
    <Box height={1} width={width}>
      <Slot width={widthOf(text)} draw={(room) => shorten(text, room)} />
    </Box>
  );
}

/** Takes the room that the rest of its row leaves, and draws to that size. */
export function Fill({ draw }: { draw: Draw }): ReactElement {
  return (
    <Box height={1} flexGrow={1} flexBasis={0}>
      <Slot width={MAX_WIDTH} draw={(room) => shorten(draw(room), room)} />
    </Box>
  );
}

/** A line of the display, with its label in the left margin. */
export function Row({ label = '', children }: { label?: string; children: ReactNode }): ReactElement {
  const { paint } = useTerminal();
  return (
    <Box height={1}>
      <Box width={LABEL_WIDTH} flexShrink={0}>
        <Text>{paint.dim(label)}</Text>
      </Box>
      {children}
    </Box>
  );
}

export function TextRow({ label, text }: { label?: string; text: string }): ReactElement {
  return (
    <Row label={label}>
      <Phrase text={text} />
    </Row>
  );
}

export function dotted(phrases: (string | false | null | undefined)[]): string {
  return phrases.filter(Boolean).join(' · ');
}
