import { quote, RowError } from '../problems';
import type { Row } from '../row';
import type { Draft, Format } from './format';
import { lengthsOf } from './lengths';

const toId = (id: unknown): unknown => (typeof id === 'string' && /^-?\d+$/.test(id) ? Number(id) : id);

/** A row with one id for each block of its prompt, the last of which may be partial. */
export function blocksOf(row: Row, blockTokens: number): Draft {
  const name = row.nameOf('blocks');
  const listed = row.structure('blocks');
  const ids = Array.isArray(listed) ? listed.map(toId) : undefined;
  if (!ids?.every(Number.isInteger)) throw new RowError(`"${name}" must list whole numbers, not ${quote(listed)}`);
  const input = row.requiredCount('input');
  const needed = Math.ceil(input / blockTokens);
  if (ids.length !== needed) {
    throw new RowError(
      `"${name}" has ${ids.length} ids, but ${input} tokens in blocks of ${blockTokens} need ${needed}`,
    );
  }
  return lengthsOf(row, { kind: 'blocks', ids: ids as number[], blockTokens });
}

export const mooncake: Format = {
  columns: { time: ['timestamp'], input: ['input_length'], output: ['output_length'], blocks: ['hash_ids'] },
  required: ['time', 'input', 'output', 'blocks'],
  timeUnit: 'ms',
  read: (row) => blocksOf(row, 512),
};
