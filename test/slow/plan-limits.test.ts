import { expect, test } from 'vitest';
import { EXPANDING, HEAVY, validateCapped } from '../plan/bombs';

const ALL = { ...EXPANDING, ...HEAVY };

test.each(Object.keys(ALL))('a plan past a limit is refused in little memory and time: %s', async (name) => {
  const [plan, words] = ALL[name];
  expect(await validateCapped(plan, 15)).toMatchObject({ code: 2, stderr: expect.stringContaining(words) });
});
