import { type CallResult, succeeded } from '../core/answer';
import { renamesLimit } from '../protocols/openai';
import { protocolOf } from '../protocols/table';
import { RunError } from '../util/errors';
import { dig, parseJson } from '../util/json';
import { printable } from '../util/printable';
import type { Engine, EngineSettings, EngineUse, FlushAttempt } from './engine';

// What the files of several engines share.

const MOST_MODELS_NAMED = 20;

/** A server whose engine is unknown is asked at these too. */
export const USUAL_ROUTES: Engine['routes'] = { health: '/health', metrics: '/metrics' };

/** The statuses with which servers say that a route does not exist, or is turned off. */
export const NO_SUCH_ROUTE = [404, 405, 501];

/** One field of a successful answer's JSON. */
export function fieldOf(result: CallResult, key: string): unknown {
  return succeeded(result) ? dig(parseJson(result.text), key) : undefined;
}

/** The named fields of a server's JSON that are not lists or objects. */
export function scalars(source: unknown, keys: readonly string[]): EngineSettings {
  const entries = keys.map((key) => [key, dig(source, key)] as const);
  return Object.fromEntries(
    entries.filter(([, value]) => value === null || (value !== undefined && typeof value !== 'object')),
  ) as EngineSettings;
}

export function nameModels(models: readonly string[]): string {
  const more = models.length - MOST_MODELS_NAMED;
  return printable(models.slice(0, MOST_MODELS_NAMED).join(', ')) + (more > 0 ? ` and ${more} more` : '');
}

/** For a flush that works on one model at a time. */
export function requireModels({ server, models }: FlushAttempt): void {
  if (models.length === 0)
    throw new RunError(`The server "${server.name}" cannot be flushed without the name of a model.\nSet "model".`);
}

/** For an engine that answers with the model that it has, whichever a request names. */
export function ignoresModelName({ server, workload, models, isRouter }: EngineUse): string | false {
  const model = workload.model ?? server.model;
  if (model === undefined || isRouter || models.length === 0 || server.simulate) return false;
  // A name may have the form `base:adapter`.
  const isListed = models.some((id) => model === id || model.startsWith(`${id}:`));
  return !isListed && `ignores the name in "model": it has no "${model}", and answers with ${nameModels(models)}.`;
}

/** For an engine that reads only the usual name of the output limit. */
export function ignoresRenamedLimit({ server }: EngineUse): string | false {
  return (
    renamesLimit(server) &&
    'ignores max_completion_tokens on this route, so "output" sets no limit. Leave "output_field" out.'
  );
}

/** For an engine that reads the output limit's newer name only in a chat. */
export function ignoresRenamedLimitOutsideChat(use: EngineUse): string | false {
  return !protocolOf(use.server).can.includes('messages') && ignoresRenamedLimit(use);
}
