// What the direct socket saves: the same load with it, and with undici's own socket.
import { runner, withServer } from './rig';

const VARIANTS = [
  ['with', {}],
  ['without', { RUNNER_NO_DIRECT_SOCKET: '1' }],
];
/** A fixed number of tokens, so that every run does the same work. */
const LOADS = {
  '1,000 streams': { timing: [50, 20], load: { concurrency: 1000, requests: 1000, output: 200 } },
  Saturated: { timing: [1, 1], load: { concurrency: 256, requests: 768, output: 500 } },
};
/** vLLM, SGLang and llama.cpp are asked for a running count on each frame. */
const FRAMES = { 'plain frames': undefined, 'frames with running counts': 'vllm' };

let round = 0;

async function compare(server, name, load) {
  const start = await runner(server, { output: 1, requests: 1 });
  const cpu = {};
  // The two take turns to go first, so that a drift in the machine's speed favours neither.
  for (const [variant, env] of round % 2 === 0 ? VARIANTS : VARIANTS.toReversed()) {
    const run = await runner(server, { ...load, env });
    cpu[variant] = (run.cpuUs - start.cpuUs) / run.tokens;
  }
  return [
    [`${name}: CPU per token with the direct socket (µs)`, cpu.with],
    [`${name}: CPU per token without it (µs)`, cpu.without],
    [`${name}: the direct socket saves (%)`, 100 * (1 - cpu.with / cpu.without)],
  ];
}

export async function directSocket() {
  const lines = [];
  for (const [loadName, { timing, load }] of Object.entries(LOADS)) {
    for (const [frames, engine] of Object.entries(FRAMES)) {
      const name = `${loadName}, ${frames}`;
      lines.push(...(await withServer(...timing, (server) => compare(server, name, { ...load, engine }))));
    }
  }
  round++;
  return lines;
}
