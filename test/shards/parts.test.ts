import { appendFileSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { offsetOf } from '../../src/shards/clocks';
import { Mailbox } from '../../src/shards/mailbox';
import { shardOf } from '../../src/shards/place';
import { PresenceTracker } from '../../src/shards/presence';
import { ShardRecords } from '../../src/shards/records';
import { scratch, until } from '../support/runner';

test('a shard is known from the flag, from srun and from an Indexed Job, but not from a batch shell', () => {
  const batchShell = { SLURM_PROCID: '0', SLURM_NTASKS: '4' };
  const step = { SLURM_PROCID: '2', SLURM_NTASKS: '8', SLURM_STEP_NUM_TASKS: '4' };
  expect(shardOf(undefined, batchShell)).toBeUndefined();
  expect(shardOf(undefined, { ...batchShell, SLURM_STEP_NUM_TASKS: '1' })).toBeUndefined();
  expect(shardOf(undefined, step)).toEqual({ index: 2, count: 4 });
  expect(shardOf('1/3', step)).toEqual({ index: 1, count: 3 });
  expect(shardOf('0/1', step)).toBeUndefined();
  expect(shardOf(undefined, { JOB_COMPLETION_INDEX: '0', RUNNER_SHARDS: '2' })).toEqual({ index: 0, count: 2 });
  expect(() => shardOf(undefined, { JOB_COMPLETION_INDEX: '0' })).toThrow('Set RUNNER_SHARDS');
  for (const bad of ['2/2', '1', '-1/2', '0/0', '0/2000', '']) expect(() => shardOf(bad, {})).toThrow('Expected I/N');
});

test('an offset lies where the spans of all exchanges overlap', () => {
  // The follower's monotonic clock is 1000 ahead, and its wall clock 70. One exchange was slow out, one slow back.
  const exchange = (asked, read, backMs) => ({
    asked: { monotonicMs: asked, wallMs: 5000 + asked },
    answer: { monotonicMs: read + 1000, wallMs: 5070 + read },
    backMs,
  });
  expect(offsetOf([exchange(0, 40, 42), exchange(50, 52, 90)])).toEqual({ monotonicMs: 1000, wallMs: 70, errorMs: 3 });
});

test("silence is judged by the reader's clock, from the last change of a heartbeat", () => {
  const name = '1-0123456789abcdef';
  const tracker = new PresenceTracker(100);
  const look = (entries, atMs) => {
    tracker.note(entries, atMs);
    return tracker.absence(name, atMs);
  };
  expect(look([], 0)).toBeUndefined();
  expect(look([name, `${name}.beat-1`], 50)).toBeUndefined();
  // The reader itself stood still, which says nothing of the other.
  expect(look([name, `${name}.beat-9`], 5000)).toBeUndefined();
  expect(look([name], 5100)).toBeUndefined();
  expect(look([name, `${name}.beat-9`], 5101)).toBe('silent');
  expect(look([`${name}.0.requests.jsonl`], 5102)).toBe('left');
});

function mailbox(directory, index) {
  const heard = { messages: [], rollCalls: 0 };
  const box = new Mailbox(
    { directory, index, silenceMs: 60_000 },
    {
      message: (_from, message) => heard.messages.push(message),
      presence: () => heard.rollCalls++,
      broken: () => {},
    },
  );
  onTestFinished(() => box.close());
  return { box, heard };
}

test('a message that shows up late holds back those after it', async () => {
  const directory = scratch();
  const [{ box: leader, heard }, { box: follower }] = [mailbox(directory, 0), mailbox(directory, 1)];
  const numbers = [...Array(12).keys()];
  for (const number of numbers) follower.send(leader.name, number);
  const third = join(leader.folder, leader.name, `${follower.name}.2.json`);
  renameSync(third, `${third}.hidden`);
  await until(() => heard.rollCalls > 0);
  expect(heard.messages).toEqual([0, 1]);
  renameSync(`${third}.hidden`, third);
  await until(() => heard.messages.length === 12);
  expect(heard.messages).toEqual(numbers);
});

test('the heart beats while the main thread is held', () => {
  const { box } = mailbox(scratch(), 0);
  const beating = () => readdirSync(box.folder).some((entry) => /\.beat-[1-9]/.test(entry));
  const never = new Int32Array(new SharedArrayBuffer(4));
  for (let waits = 0; waits < 1200 && !beating(); waits++) Atomics.wait(never, 0, 0, 50);
  expect(beating()).toBe(true);
});

test("a dead shard's unannounced records are salvaged once each, but not its torn line", () => {
  const stem = join(scratch(), 'trial');
  const [writer, reader] = [new ShardRecords(stem), new ShardRecords(stem)];
  const taken = [];
  const take = (log, text) => taken.push([log, text]);
  writer.append('requests', '"é"\n');
  const announced = { ...writer.sizes };
  writer.append('requests', '2\n');
  writer.append('sessions', '3\n');
  appendFileSync(`${stem}.requests.jsonl`, '{"torn');
  expect(reader.readTo(announced, take)).toBe(true);
  expect(taken.splice(0)).toEqual([['requests', '"é"\n']]);
  reader.salvage(take);
  expect(taken).toEqual([
    ['requests', '2\n'],
    ['sessions', '3\n'],
  ]);
  expect(reader.readTo({ requests: 99, sessions: 2 }, take)).toBe(false);
});
