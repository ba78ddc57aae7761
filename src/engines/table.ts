import { protocolOf } from '../protocols/table';
import { USUAL_ROUTES } from './common';
import { dynamo } from './dynamo';
import type { Engine } from './engine';
import { llamaCpp } from './llama-cpp';
import { ollama } from './ollama';
import { sglang } from './sglang';
import { tensorrtLlm } from './tensorrt-llm';
import { tgi } from './tgi';
import { vllm } from './vllm';

/** Messages list the engines in this order, and a server that does not name its engine is asked in this order. */
const TABLE = {
  vllm,
  sglang,
  'llama.cpp': llamaCpp,
  ollama,
  'tensorrt-llm': tensorrtLlm,
  dynamo,
  tgi,
};

export type EngineName = keyof typeof TABLE;

export const ENGINE_NAMES = Object.keys(TABLE) as EngineName[];
export const ENGINES: readonly Engine[] = Object.values(TABLE);

/** Returns undefined for a server whose engine is unknown. */
export function engineOf({ engine }: { engine?: string }): Engine | undefined {
  return TABLE[engine as EngineName];
}

export function controlRoutesOf(server: { engine?: string }): Engine['routes'] {
  return engineOf(server)?.routes ?? USUAL_ROUTES;
}

/** The protocol must have a way to ask for it, and the engine must not be one that ignores that. */
export function canForceLength(server: { protocol: string; engine?: string }): boolean {
  return protocolOf(server).can.includes('force-length') && engineOf(server)?.forcesLength !== false;
}
