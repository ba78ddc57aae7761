// Small pictures made of characters, and text cut to size.
import type { ChalkInstance } from 'chalk';
import cliTruncate from 'cli-truncate';
import { widthOf } from '../report/terminal';

/** Without the full block, which would touch the line above. */
const LEVELS = '▁▂▃▄▅▆▇';

/** The latest values that fit, on a scale from 0 to the highest of them. A gap is a space. */
export function sparkline(values: (number | null)[], width: number): string {
  const shown = width > 0 ? values.slice(-width) : [];
  const top = Math.max(...shown.map((value) => value ?? 0)) || 1;
  return shown
    .map((value) => (value === null ? ' ' : LEVELS[Math.round((value / top) * (LEVELS.length - 1))]))
    .join('');
}

/** The two parts differ in weight as well as colour, so that the bar reads without colour too. */
export function progressBar(share: number, width: number, paint: ChalkInstance): string {
  const filled = Math.floor(share * width);
  return paint.cyan('━'.repeat(filled)) + paint.dim('┄'.repeat(width - filled));
}

export function shorten(text: string, width: number, position: 'start' | 'end' = 'end'): string {
  if (widthOf(text) <= width) return text;
  if (width < 1) return '';
  const cut = cliTruncate(text, width, { position });
  // The library goes one column over when the cut falls inside a wide character.
  return widthOf(cut) > width ? cliTruncate(text, width - 1, { position }) : cut;
}
