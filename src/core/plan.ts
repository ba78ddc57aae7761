import type { Outline, PointOutline } from './outline';
import type { Json, JsonObject, Params } from './record';
import type { FileSpec } from './rows';
import type { SimulatorSettings } from './simulation';
import type { Spread } from './spread';

// A checked plan: variables filled in, defaults applied, times in milliseconds. Infinity stands for "no limit".

export type Engine = 'vllm' | 'sglang' | 'llama.cpp' | 'ollama';
export type Saved = 'prompts' | 'replies' | 'reply_hash' | 'meta';

export interface Retries {
  count: number;
  waitMs: number;
  withinMs: number;
  onAny: boolean;
}

/** Paths in a plan; the files' contents in an endpoint. */
export interface Tls {
  ca?: string;
  cert?: string;
  key?: string;
  insecure?: boolean;
}

export interface Launch {
  command: string[];
  env: Record<string, string>;
  directory: string;
  timeoutMs: number;
  exclusive: boolean;
}

export interface Address {
  /** Without credentials. */
  url: string;
  /** From the credentials that the URL held: for this URL alone. */
  authorization?: string;
}

export interface Server {
  name: string;
  protocol: string;
  urls: Address[];
  backends: Address[];
  simulate?: SimulatorSettings;
  path?: string;
  model?: string;
  /** Lower-case names, the API key among them. */
  headers: Record<string, string>;
  body: JsonObject;
  outputField: string;
  stream: boolean;
  /** `lenient` takes a finish reason or the end marker alone as a proper ending, if the body then ends cleanly. */
  ending: 'strict' | 'lenient';
  timeoutMs: number;
  retries?: Retries;
  keepAlive: boolean;
  /** True follows the environment. */
  proxy: string | boolean;
  tls: Tls;
  preflight: boolean;
  engine?: Engine;
  /** With `own`, the engines' `/metrics`. */
  metrics?: { urls: Address[] | 'own'; intervalMs: number };
  sticky: boolean;
  launch?: Launch;
  tokenizer?: string;
}

export type WorkloadSource =
  | { kind: 'generated'; input: Spread }
  /** With the template and `multiply` applied. */
  | { kind: 'prompts'; prompts: string[] }
  | { kind: 'file'; spec: FileSpec; reuse: boolean };

export interface Workload {
  name: string;
  source: WorkloadSource;
  /** Left out when false, so that the hash of a workload without it stays as it is. */
  inputIncludesTemplate?: true;
  corpus?: string;
  output: Spread;
  maxOutput: number;
  /** Left open, it depends on what a file holds. */
  ignoreEos?: boolean;
  send: 'text' | 'ids';
  prefix?: { tokens: Spread; groups: number; zipf: number };
  system?: string;
  turns: Spread;
  /** Whether the plan gives `turns`, which a file of conversations has no use for. */
  turnsGiven?: boolean;
  followup?: Spread;
  think: Spread;
  history: 'full' | 'session' | 'streaming-session';
  unique: boolean;
  temperature?: number;
  model?: string;
  lora?: string;
  body: JsonObject;
  batch: number;
  images?: { count: number; width: number; height: number; files: string[] };
  cancel?: { share: number; afterMs: Spread };
}

export interface Part {
  workload: Workload;
  server: Server;
  weight: number;
}

export interface Ramp {
  from: number;
  to: number;
}

export interface Stage {
  name: string;
  rate?: Ramp;
  concurrency?: number;
  durationMs: number;
}

export interface Load {
  rate?: Ramp;
  stages: Stage[];
  arrival: 'poisson' | 'constant' | 'uniform' | 'gamma' | 'trace';
  burstiness: number;
  speed: number;
  concurrency?: number;
  users?: number;
  spreadMs: number;
  pace?: 'sessions' | 'turns';
  order: 'random' | 'fifo';
  requests: number;
  requestsPerUser?: number;
  sessions: number;
  durationMs: number;
  drainMs: number;
  maxErrors?: { count: number } | { share: number };
}

/** Where a thing stands in the plan, for errors found after its files and servers are known. */
export interface Place {
  file: string;
  line?: number;
}

export interface Traffic {
  parts: Part[];
  load: Load;
  place: Place;
}

export interface Point extends Traffic {
  params: Params;
  background: Traffic[];
  before: Phase[];
  sameText: boolean;
  outline: PointOutline;
}

export interface LoadPhase {
  kind: 'run' | 'warmup' | 'prime';
  name: string;
  /** Unique in the plan, unlike the name of an unmeasured phase. */
  id: string;
  points: Point[];
  repeat: { min: number; max: number };
  interleave: boolean;
}

export type Action =
  | { kind: 'flush'; name: string; server: Server; timeoutMs: number }
  | { kind: 'wait'; name: string; ms: number }
  | {
      kind: 'http';
      name: string;
      server: Server;
      path: string;
      method: string;
      body?: Json;
      expect?: number;
      timeoutMs: number;
    };

export type Phase = LoadPhase | Action;

export interface Plan {
  name: string;
  description: string | null;
  path: string;
  seed: number;
  salt?: string;
  deadlineMs: number;
  save: Saved[];
  phases: Phase[];
  outline: Outline;
  baselinePath?: string;
  secrets: string[];
  /** As written, and with variables filled in: both with secrets masked. */
  text: string;
  resolved: Json;
  /** The `--set` arguments, secrets masked. */
  set: string[];
  hashes: { plan: string; resolved: string };
}

export function isLoadPhase(phase: Phase): phase is LoadPhase {
  return 'points' in phase;
}

/** The phases, and those under their `before`. */
export function everyPhase(phases: readonly Phase[]): Phase[] {
  return phases.flatMap((phase) => [
    ...(isLoadPhase(phase) ? phase.points.flatMap((point) => everyPhase(point.before)) : []),
    phase,
  ]);
}

export function everyLoadPhase(phases: readonly Phase[]): LoadPhase[] {
  return everyPhase(phases).filter(isLoadPhase);
}

export function everyTraffic(phases: readonly Phase[]): Traffic[] {
  return everyLoadPhase(phases).flatMap((phase) => phase.points.flatMap((point) => [point, ...point.background]));
}

/** A point's own parts, and then those of its background. */
export function everyPart(point: Point): Part[] {
  return [point, ...point.background].flatMap((traffic) => traffic.parts);
}

export function everyServer(phases: readonly Phase[]): Server[] {
  const loaded = everyTraffic(phases).flatMap((traffic) => traffic.parts.map((part) => part.server));
  return [...new Set([...loaded, ...everyPhase(phases).flatMap((phase) => ('server' in phase ? [phase.server] : []))])];
}
