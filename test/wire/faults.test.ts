import { test } from 'vitest';
import { checkFaults } from './faults';

test('1,500 requests to a faulty server each get the status that its log implies', () =>
  checkFaults({ requests: 1500, concurrency: 64, timeout: '5s' }));
