import { expect, test } from 'vitest';
import { experiments } from './experiment';
import { BEHAVIOURS } from './server';

test("no check passes that the server's own log clearly fails, and a healthy server passes", async () => {
  const { clearFailures, wrongPasses, healthy, healthyNotPassed } = await experiments(150);
  expect(wrongPasses).toEqual([]);
  expect(healthyNotPassed).toEqual([]);
  expect(healthy).toBeGreaterThan(20);
  // Each way of misbehaving must have given the runner a chance to be wrong.
  for (const behaviour of BEHAVIOURS.filter((each) => each !== 'healthy'))
    expect(clearFailures[behaviour], behaviour).toBeGreaterThan(0);
}, 600_000);
