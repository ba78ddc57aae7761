import type { Json } from '../../core/record';
import { quote, RowError } from '../problems';
import { isObject } from '../row';
import type { DraftTurn, Format } from './format';

const ROLES = new Map(
  Object.entries({
    system: ['system'],
    user: ['human', 'user'],
    assistant: ['gpt', 'chatgpt', 'assistant', 'bard', 'bing', 'model'],
  }).flatMap(([role, names]) => names.map((name) => [name, role])),
);

function messageOf(message: Json): { role: string | undefined; text: string } {
  const { from, role, value, content } = isObject(message) ? message : ({} as Record<string, undefined>);
  const speaker = from ?? role;
  const text = value === undefined ? content : (value ?? '');
  if (typeof speaker !== 'string' || typeof text !== 'string') {
    throw new RowError(`a message must have text under "from" and "value", not ${quote(message)}`);
  }
  return { role: ROLES.get(speaker.trim().toLowerCase()), text };
}

export const sharegpt: Format = {
  columns: { id: ['id'], prompt: ['conversations', 'conversation'] },
  required: ['prompt'],
  read(row) {
    const listed = row.structure('prompt') ?? [];
    if (!Array.isArray(listed)) throw new RowError(`"${row.nameOf('prompt')}" must be a list, not ${quote(listed)}`);
    const messages = listed.map(messageOf);
    const system = messages[0]?.role === 'system' ? messages.shift()?.text : undefined;
    if (messages.length === 0) return { skip: 'empty conversations' };
    if (messages.some(({ role }) => !role)) return { skip: 'conversations with other roles' };
    if (messages[0]?.role === 'assistant') return { skip: 'conversations that open with an answer' };
    if (messages.some(({ role }, i) => role !== (i % 2 ? 'assistant' : 'user'))) {
      return { skip: 'conversations whose roles do not alternate' };
    }
    if (messages.some(({ text }) => !text.trim())) return { skip: 'conversations with an empty message' };
    const turns = messages.flatMap(({ text }, i): DraftTurn[] =>
      i % 2 ? [] : [{ content: { kind: 'text', text }, answer: messages[i + 1]?.text }],
    );
    return { system: system || undefined, turns };
  },
};
