import type { Format } from './format';
import { blocksOf, mooncake } from './mooncake';

export const bailian: Format = {
  columns: { ...mooncake.columns, id: ['chat_id'], parent: ['parent_chat_id'] },
  required: [...mooncake.required, 'id', 'parent'],
  timeUnit: 's',
  read: (row) => blocksOf(row, 16),
};
