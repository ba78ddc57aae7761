// One exchange, as text for a terminal. Lines of the wire are never wrapped, so that they can be copied.
import { STATUS_CODES } from 'node:http';
import type { BodyChange, FailureRecord, KeptReply, KeptRequest } from '../core/failure-record';
import { formatCount, formatList, plural } from '../core/format';
import { INDENT, joinBlocks, type Terminal } from '../report/terminal';
import { escaped, printable } from '../util/printable';
import { curlFor, type Stored, whyNoCurl } from './curl';

export interface StoredFailure extends Stored {
  failure: FailureRecord;
}

const SHOWN = { characters: 1200, lines: 24 };

const CHANGES: Record<BodyChange, string> = {
  withheld: 'has sizes in place of your own text',
  masked: 'has a secret masked',
  cut: 'was cut at 64 KiB',
};

export function headLines({ method, url, headers }: Pick<KeptRequest, 'method' | 'url' | 'headers'>): string[] {
  return [`${method} ${url}`, ...headerLines(headers)].map(escaped);
}

function headerLines(headers: Record<string, string>): string[] {
  return Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
}

/** A body's two ends, since a request has its settings after its prompt, and a stream its fault at the end. */
function bodyLines(body: string): string[] {
  const { characters, lines: most } = SHOWN;
  const [start, end] = [body.slice(0, characters / 2), body.slice(-characters / 2)];
  const gap = ` [… ${formatCount(body.length - characters)} more characters …] `;
  const lines = (body.length > 1.5 * characters ? start + gap + end : body).trimEnd().split(/\r?\n/);
  if (lines.length > most + 1) lines.splice(most / 2, lines.length - most, `[… ${lines.length - most} more lines …]`);
  return body === '' ? [] : ['', ...lines];
}

function changeNotes(whose: string, changes: readonly BodyChange[]): string[] {
  return changes.length > 0 ? [`The ${whose}'s body ${formatList(changes.map((change) => CHANGES[change]))}.`] : [];
}

function replyNotes(reply: KeptReply | null): string[] {
  if (!reply) return ['No reply came.'];
  const { received = 0, left_out = 0 } = reply.frames ?? {};
  const kept = received - left_out;
  const stream = `The stream had ${plural(received, 'frame')}.`;
  const which =
    kept === 1
      ? 'This is the last; "save: [replies]" keeps the others.'
      : `The first ${kept - 1} and the last are kept.`;
  return [
    ...(received > 0 ? [left_out > 0 ? `${stream} ${which}` : stream] : []),
    ...changeNotes('reply', reply.changes),
  ];
}

function repeatLines({ failure, ...stored }: StoredFailure, terminal: Terminal): string[] {
  const reason = whyNoCurl(failure);
  if (reason) return terminal.paragraph(INDENT, `No curl line can repeat it: ${reason}.`);
  const { command, variables } = curlFor(failure.request, stored);
  const needs = [...variables].map(([name, holds]) => `${name} (${holds})`);
  const lead = `To repeat it${needs.length > 0 ? `, set ${formatList(needs)}, and run` : ''}:`;
  return [...terminal.paragraph(INDENT, printable(lead)), INDENT + command];
}

export function exchangeLines(stored: StoredFailure, terminal: Terminal): string[] {
  const { request, reply } = stored.failure;
  const marked = (mark: string, lines: string[]): string[] =>
    lines.map((line) => `${INDENT}${terminal.paint.dim(mark)} ${escaped(line)}`.trimEnd());
  const received = reply && [
    `HTTP ${reply.status} ${STATUS_CODES[reply.status] ?? ''}`,
    ...headerLines(reply.headers),
    ...bodyLines(reply.body),
  ];
  const notes = [
    ...replyNotes(reply),
    ...changeNotes('request', request.changes),
    ...(request.proxy ? [`It went through the proxy ${request.proxy}.`] : []),
    `It is line ${stored.line} of failures.jsonl.`,
  ];
  return joinBlocks([
    marked('>', [...headLines(request), ...bodyLines(request.body)]),
    marked('<', received ?? []),
    [...terminal.paragraph(INDENT, printable(notes.join(' '))), ...repeatLines(stored, terminal)],
  ]);
}
