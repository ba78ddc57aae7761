// Plans that would hang a run or fill its memory, through the command.
import { expect, test } from 'vitest';
import { mock } from '../support/mock';
import { runner, scratch } from '../support/runner';
import { parse, textOf } from './support';

const HUGE = 100_000_000;
const USERS = '100,000,000 users at once, and the limit is 1,000,000';
const embedding = (workload) => ({
  server: { protocol: 'openai-embeddings' },
  workload: { batch: 100_000, ...workload },
});
const FILES = {
  'a.png': Buffer.alloc(3 * 2 ** 20),
  'rows.jsonl': `${JSON.stringify({ prompt: 'word '.repeat(4000) })}\n`,
};

/** A plan, the text of the line that is blamed, and the words of the refusal. */
const TOO_LARGE = {
  users: [{ phase: { users: HUGE } }, `users: ${HUGE}`, USERS],
  concurrency: [{ phase: { concurrency: HUGE } }, `concurrency: ${HUGE}`, USERS],
  'a swept concurrency': [{ phase: { sweep: { concurrency: [1, HUGE] } } }, `- ${HUGE}`, USERS],
  'a stage': [
    {
      phase: {
        stages: [
          { rate: 1, duration: '1s' },
          { concurrency: HUGE, duration: '1s' },
        ],
      },
    },
    `concurrency: ${HUGE}`,
    USERS,
  ],
  'a background load': [{ phase: { background: [{ run: 'chat', concurrency: HUGE }] } }, `concurrency: ${HUGE}`, USERS],
  'a warm-up': [{ phase: { before: [{ warmup: 'chat', requests: 1, users: HUGE }] } }, `users: ${HUGE}`, USERS],
  'generated images': [
    { workload: { images: { count: 1000, width: 8192, height: 8192 } } },
    'images:',
    '67,108,864,000 pixels in one request, and the limit is 1,073,741,824',
  ],
  'a batch': [embedding({ input: 8000 }), 'batch:', '800,000,000 tokens in one request, and the limit is 100,000,000'],
  'a batch of prompts': [
    embedding({ input: undefined, prompts: ['word'], multiply: 4000 }),
    'batch:',
    '500,000,000 tokens',
  ],
  'image files': [
    { workload: { images: { count: 1000, files: ['a.png'] } } },
    'run: chat',
    'would hold 4000 MiB from files, and the limit is 600 MiB',
  ],
  'a batch of rows': [
    embedding({ input: undefined, file: 'rows.jsonl', reuse: true }),
    'run: chat',
    'the limit is 600 MiB',
  ],
};

test.for(Object.entries(TOO_LARGE))('too large: %s', async ([, [plan, blamed, words]]) => {
  const { url, posts } = await mock();
  const text = textOf({ ...plan, server: { ...plan.server, url } });
  const line = text.split('\n').findIndex((each) => each.includes(blamed)) + 1;
  // The kernel ends it after this much processor time, however busy the machine is.
  const options = {
    cwd: scratch({ ...FILES, 'plan.yaml': text }),
    wrap: ['sh', '-c', 'ulimit -t 5 && exec "$@"', 'sh'],
  };
  for (const command of ['validate', 'run']) {
    const { code, stderr } = await runner([command, 'plan.yaml'], options);
    expect([code, stderr]).toEqual([2, expect.stringMatching(`^plan.yaml:${line}: .*${words}`)]);
  }
  expect(posts).toEqual([]);
});

test.each([
  { phase: { users: 1_000_000 } },
  { phase: { rate: 1, concurrency: HUGE } },
  { phase: { users: HUGE, sessions: 10 } },
  { phase: { requests: 1e15 } },
  { phase: { search: { concurrency: { min: 1, max: HUGE }, holds: ['e2e.p50 < 1s'] } } },
  { phase: { background: [{ run: 'chat', rate: 1, concurrency: HUGE }] } },
  { workload: { images: { count: 16, width: 8192, height: 8192 } } },
  embedding({ input: 1000 }),
])('a size at its limit, or one that costs nothing, is accepted: %j', (plan) => {
  expect(() => parse(plan)).not.toThrow();
});
