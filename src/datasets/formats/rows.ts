import type { Json, JsonObject } from '../../core/record';
import { quote, RowError } from '../problems';
import { isObject, nameKey, type Row } from '../row';
import type { DraftContent, Format } from './format';

const isMessage = (message: Json): message is JsonObject => isObject(message) && typeof message.role === 'string';

function contentOf(row: Row, hasTemplate: boolean): DraftContent {
  const name = row.nameOf('prompt');
  const prompt = nameKey(name) === 'messages' ? row.structure('prompt') : row.get('prompt');
  if (typeof prompt === 'string' || typeof prompt === 'number') return { kind: 'text', text: String(prompt) };
  if (Array.isArray(prompt) && prompt.length > 0 && prompt.every(isMessage)) {
    return { kind: 'messages', messages: prompt };
  }
  if (prompt !== undefined) {
    throw new RowError(`"${name}" must be text, or a list of messages with a role each, not ${quote(prompt)}`);
  }
  if (hasTemplate && !row.has('prompt')) return { kind: 'templated' };
  if (row.get('input') !== undefined) return { kind: 'length' };
  throw row.lacks(row.has('input') && !row.has('prompt') ? 'input' : 'prompt');
}

export const rows: Format = {
  columns: {
    id: ['id', 'request_id'],
    prompt: ['prompt', 'text', 'messages'],
    input: ['input_tokens'],
    output: ['output_tokens', 'max_tokens', 'token_size'],
    time: ['timestamp', 'arrival_timestamp'],
    session: ['session'],
  },
  required: [],
  timeUnit: 'likely-s',
  read: (row, hasTemplate) => ({
    turns: [{ content: contentOf(row, hasTemplate), input: row.count('input'), output: row.count('output') }],
  }),
};
