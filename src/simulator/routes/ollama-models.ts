import { createHash } from 'node:crypto';
import { parseDuration } from '../../util/units';
import type { Config } from '../config';
import type { Fields } from '../fields';
import { json, type Routes, sendText } from '../http';
import { dropCaches, type Rank } from '../rank';
import { Refusal } from '../refusal';

const DEFAULT_KEEP_ALIVE_MS = 300_000;
const FOR_GOOD_MS = 100 * 365 * 86_400_000;
const MODEL_BYTES = 2 ** 30;
const DETAILS = { format: 'gguf', family: 'llama', parameter_size: '1B', quantization_level: 'Q8_0' };

interface Loaded {
  /** The settings that it was loaded with. Others load it again. */
  settings: string;
  contextLength: number;
  readyAt: number;
  expiresAt: number;
  users: number;
}

export function keepAliveMs(body: Fields): number {
  const value = body.raw.keep_alive ?? DEFAULT_KEEP_ALIVE_MS / 1000;
  if (String(value).startsWith('-')) return FOR_GOOD_MS;
  const ms = typeof value === 'number' || value === '0' ? Number(value) * 1000 : parseDuration(String(value));
  if (ms === undefined) throw new Refusal(400, 'keep_alive must be seconds or a duration.');
  return Math.min(ms, FOR_GOOD_MS);
}

export function contextInForce(config: Config, body: Fields): number {
  return Math.min(Math.max(4, body.object('options').count('num_ctx') || Infinity), config.context_length);
}

/** The models that an Ollama has in memory. Unloading one empties the cache. */
export class LoadedModels {
  private readonly byName = new Map<string, Loaded>();

  constructor(
    private readonly config: Config,
    private readonly ranks: Rank[],
  ) {}

  /** Loads the model if need be, and keeps it until `release`. */
  use(name: string, body: Fields, now: number): { readyAt: number; release(): void } {
    const keepAlive = keepAliveMs(body);
    const contextLength = contextInForce(this.config, body);
    const { num_thread, num_batch, num_gpu } = body.object('options').raw;
    const settings = JSON.stringify([contextLength, num_thread, num_batch, num_gpu, body.flag('shift') ?? true]);
    this.expire();
    if (this.byName.get(name)?.settings !== settings) this.unload(name);
    const readyAt = now + this.config.load_time;
    const model = this.byName.get(name) ?? { settings, contextLength, readyAt, expiresAt: now + keepAlive, users: 0 };
    this.byName.set(name, model);
    model.users++;
    const release = (): void => {
      model.users--;
      model.expiresAt = performance.now() + keepAlive;
    };
    return { readyAt: model.readyAt, release };
  }

  unload(name: string): void {
    if (this.byName.delete(name)) dropCaches(this.ranks);
  }

  list(): [string, Loaded][] {
    this.expire();
    return [...this.byName];
  }

  private expire(): void {
    for (const [name, { users, expiresAt }] of this.byName) {
      if (users === 0 && expiresAt <= performance.now()) this.unload(name);
    }
  }
}

export function ollamaInfoRoutes(config: Config, models: LoadedModels, version: string): Routes {
  const entry = (name: string): object => {
    const digest = createHash('sha256').update(name).digest('hex');
    return { name, model: name, size: MODEL_BYTES, digest, details: DETAILS };
  };
  return {
    'GET /': ({ response }) => sendText(response, 'Ollama is running'),
    'GET /api/version': json(() => ({ version })),
    'GET /api/tags': json(() => ({ models: [entry(config.model)] })),
    'GET /api/ps': json(() => ({
      models: models.list().map(([name, model]) => ({
        ...entry(name),
        expires_at: new Date(performance.timeOrigin + model.expiresAt),
        size_vram: MODEL_BYTES,
        context_length: model.contextLength,
      })),
    })),
    'POST /api/show': json(() => ({
      capabilities: ['completion', 'tools', 'vision', ...(config.reasoning_tokens > 0 ? ['thinking'] : [])],
      template: '{{ .Prompt }}',
      parameters: '',
      details: DETAILS,
      model_info: { 'general.architecture': 'llama', 'llama.context_length': config.context_length },
    })),
  };
}
