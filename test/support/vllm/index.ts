// A real vLLM whose forward pass is a sleep. README.md beside this file says what is real, and how to script a reply.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { freePort, startProgram } from '../program';

const { RUNNER_CI_TOOLS, XDG_CACHE_HOME } = process.env;
const TOOLS = RUNNER_CI_TOOLS || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'runner-ci');
const START_TIMEOUT_MS = 300_000;

export const VLLM_MODEL = 'standin';

/** The model's folder. It holds Qwen3's tokenizer and chat template, so a plan can name it as its `tokenizer`. */
export const VLLM_TOKENIZER = join(TOOLS, 'vllm/model');

export interface VllmOptions {
  /** Further flags of `vllm serve`. */
  flags?: string[];
  /** Such as the stand-in's `STANDIN_STEP_MS`, or `VLLM_SERVER_DEV_MODE`. */
  env?: Record<string, string | number>;
}

/** A plan's `launch`, which serves on 127.0.0.1:`port`. */
export function vllmLaunch(port: number | string, { flags = [], env = {} }: VllmOptions = {}) {
  return {
    command: [
      ...[join(import.meta.dirname, 'vllm.sh'), 'serve', VLLM_TOKENIZER, '--served-model-name', VLLM_MODEL],
      ...['--enforce-eager', '--swap-space', '0', ...flags, '--host', '127.0.0.1', '--port', String(port)],
    ],
    env: { RUNNER_CI_TOOLS: TOOLS, ...env },
  };
}

/** Takes 15 to 80 seconds, so start one in `beforeAll` and share it. `pid` is the API server, which leads the group. */
export async function startVllm(options: VllmOptions = {}) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const ready = async () => (await fetch(`${url}/health`).catch(() => undefined))?.ok;
  return { url, ...(await startProgram({ ...vllmLaunch(port, options), ready, timeoutMs: START_TIMEOUT_MS })) };
}
