import { JSONParser, TokenType } from '@streamparser/json';
import { LIMITS } from '../../core/limits';
import type { Json } from '../../core/record';
import { InputError } from '../../util/errors';
import { type Container, jsonRows, type RowSink, TOO_DEEP, TOO_LARGE } from './container';

/** One JSON array, of which only the element in hand is in memory. */
export function jsonArray(sink: RowSink): Container {
  const take = jsonRows(sink);
  const parser = new JSONParser({ paths: ['$.*'], keepStack: false, stringBufferSize: 64 * 1024 });
  let line = 1;
  let depth = 0;
  let rowLine = 1;
  let rowCharacters = 0;
  // Rows are passed on outside the parser, which would report their errors as its own.
  const parsed: [Json, number][] = [];

  parser.onToken = ({ token }): void => {
    if (depth <= 1) {
      rowLine = line;
      rowCharacters = 0;
    }
    if (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) depth++;
    if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) depth--;
    if (depth > LIMITS.rowDepth + 1) sink.problems.stop(rowLine, TOO_DEEP);
  };
  parser.onValue = ({ value }): void => {
    parsed.push([value as Json, rowLine]);
  };

  const feed = (piece: string): void => {
    try {
      parser.write(piece);
    } catch (error) {
      if (error instanceof InputError) throw error;
      const cause = (error as Error).message.replace(/ (at (chunk )?position|in state) .*/s, '');
      sink.problems.stop(line, `this is not valid JSON: ${cause}`, piece.length < 200 ? piece : undefined);
    }
    for (const [value, at] of parsed.splice(0)) take(value, at);
    rowCharacters += piece.length;
    if (rowCharacters > LIMITS.rowCharacters) sink.problems.stop(depth > 1 ? rowLine : line, TOO_LARGE);
  };

  return {
    // The parser knows no lines, so it is fed one at a time.
    write(text: string): void {
      for (let from = 0; from < text.length; ) {
        const until = text.indexOf('\n', from) + 1;
        feed(text.slice(from, until || undefined));
        if (until === 0) return;
        from = until;
        line++;
      }
    },
    end(): void {
      if (!parser.isEnded) sink.problems.stop(rowLine, 'the file ends before its JSON array is closed');
    },
  };
}
