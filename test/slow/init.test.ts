import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startSimulator } from '../../src/simulator/server';
import { readResults, runner, scratch } from '../support/runner';

async function urlOf(engine) {
  const simulator = await startSimulator(
    { engine, ttft: '1ms', itl: '0ms', context_length: 400 },
    { port: 0, host: '127.0.0.1' },
  );
  onTestFinished(() => simulator.close());
  return simulator.urls[0];
}

test.each(['no server', 'vllm', 'sglang', 'llama.cpp', 'ollama'])(
  'the plan that init writes for %s runs',
  async (engine) => {
    const cwd = scratch();
    expect((await runner(['init', ...(engine === 'no server' ? [] : [await urlOf(engine)])], { cwd })).code).toBe(0);
    // A busy machine may make a trial invalid.
    expect([0, 4]).toContain((await runner(['plan.yaml', '--out', 'out'], { cwd })).code);
    expect(readResults(join(cwd, 'out')).summary.points.map(({ counts }) => counts.ok)).toEqual([10, 40, 160]);
  },
);
