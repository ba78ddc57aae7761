import { test } from 'vitest';
import { checkFaults } from '../wire/faults';

test('100,000 requests to a faulty server each get the status that its log implies', { timeout: 1_200_000 }, () =>
  checkFaults({ requests: 100_000, concurrency: 500, timeout: '10s' }),
);
