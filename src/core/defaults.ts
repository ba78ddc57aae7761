import type { Load, Server, Workload } from './plan';
import { exactly } from './spread';

// What a plan means where it is silent.

export const DEFAULT_SERVER = {
  urls: [],
  backends: [],
  headers: {},
  body: {},
  stream: true,
  ending: 'strict',
  timeoutMs: 600_000,
  keepAlive: true,
  proxy: true,
  tls: {},
  preflight: true,
  sticky: false,
} satisfies Partial<Server>;

export const DEFAULT_WORKLOAD = {
  output: exactly(256),
  maxOutput: Infinity,
  send: 'text',
  turns: exactly(1),
  think: exactly(0),
  history: 'full',
  unique: false,
  body: {},
  batch: 1,
} satisfies Partial<Workload>;

export const DEFAULT_LOAD: Load = {
  stages: [],
  arrival: 'poisson',
  burstiness: 1,
  speed: 1,
  spreadMs: 0,
  order: 'random',
  requests: Infinity,
  sessions: Infinity,
  durationMs: Infinity,
  drainMs: Infinity,
};
