import type { Terminal } from '../report/terminal';

/** Wrapped as the summary's paragraphs are, since they stay on the screen above it. */
export function noticeLines(terminal: Terminal, notices: string[]): string[] {
  return notices.flatMap((notice) => terminal.paragraph(`${terminal.paint.yellow('!')} `, notice));
}
