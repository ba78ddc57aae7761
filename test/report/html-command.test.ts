// The page of a real run, from the command and a server whose faults are scripted.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mock, sendJson, sendStream } from '../support/mock';
import { runner, runPlan } from '../support/runner';
import { chartsIn, textOf } from './html-runs';

test('failures in the last trial alone are one kind, and the check leads to them and on to `runner show`', async () => {
  const server = await mock(({ index }, response) =>
    index > 80 ? sendJson(response, 429, { error: { message: `Try again in ${index}ms.` } }) : sendStream(response),
  );
  const run = await runPlan({
    servers: { main: server.entry },
    workloads: { chat: { input: 10, output: 3 } },
    phases: [{ run: 'chat', concurrency: 1, requests: 40, repeat: 3 }],
    assertions: ['error_rate <= 1%'],
  });
  const html = readFileSync(join(run.directory, 'report.html'), 'utf8');
  const text = textOf(html);
  // Once in the list of errors, and once in the point's detail.
  expect(text.match(/\d+ × http_error/g)).toEqual(['39 × http_error', '39 × http_error']);
  expect(text).toContain('Its 5 worst requests, in trial 2');
  expect(text).toContain('http_error trial 2, session 1, turn 0 HTTP 429: Try again in 81ms.');
  const rates = chartsIn(html).filter(({ title }) => title === 'Requests per second');
  expect(rates.map(({ series }) => series.some(({ name }) => name === 'failed'))).toEqual([true, true]);

  const [, reference] = text.match(/runner show DIR (\S+)/);
  const shown = await runner(['show', run.directory, reference]);
  expect([shown.code, shown.stdout]).toEqual([0, expect.stringContaining('Try again in 81ms.')]);
});
