import type { Verdict } from '../core/summary';

export const EXIT = {
  pass: 0,
  fail: 1,
  usage: 2,
  error: 3,
  inconclusive: 4,
  interrupted: 130,
  terminated: 143,
} as const satisfies Record<Verdict | 'usage' | 'terminated', number>;
