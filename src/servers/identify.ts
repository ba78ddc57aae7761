import { type CallResult, statusOf, succeeded } from '../core/answer';
import type { Endpoint } from '../core/endpoint';
import type { Server } from '../core/plan';
import type { EngineDetails, EngineSettings } from '../engines/engine';
import { ENGINE_NAMES, engineOf } from '../engines/table';
import { isModelList, type ListedModel, MODELS_ROUTE, readModelList } from '../protocols/model-list';
import { parseJson } from '../util/json';
import type { Caller } from './access';
import { type CallProblem, problemWith } from './advice';
import { clientAt } from './engine-client';

/** What one URL says of itself. */
export interface Identity extends EngineDetails {
  engine?: string;
  models: ListedModel[];
  settings: EngineSettings;
  /** Why it listed no models. */
  problem?: CallProblem;
}

/** Under a base such as `/v1beta/openai`, the list is at `/models`, so that route is tried second. */
export async function listModels(caller: Caller, endpoint: Endpoint): Promise<CallResult> {
  const listing = await caller.ask(endpoint, 'GET', MODELS_ROUTE);
  if (statusOf(listing) !== 404) return listing;
  const unversioned = await caller.ask(endpoint, 'GET', '/models');
  return succeeded(unversioned) && isModelList(parseJson(unversioned.text)) ? unversioned : listing;
}

/**
 * Reads the list of models, and then asks the engine's own routes. If neither the plan nor the list names the engine,
 * each one that may be unnamed is tried. It sends only GETs, and a server that answers none of them is still usable.
 */
export async function identify(
  caller: Caller,
  endpoint: Endpoint,
  told: Pick<Server, 'engine' | 'model'> = {},
): Promise<Identity> {
  const listing = await listModels(caller, endpoint);
  const { models, owner, vocabulary } = readModelList(succeeded(listing) ? parseJson(listing.text) : undefined);
  const named = told.engine ?? ENGINE_NAMES.find((engine) => owner && engineOf({ engine })?.owners.includes(owner));
  const problem = succeeded(listing) ? undefined : problemWith(endpoint, listing);
  const identity: Identity = { engine: named, models, vocabulary, settings: {}, problem };
  if ('failure' in listing) return identity;
  for (const engine of named ? [named] : ENGINE_NAMES.filter((engine) => engineOf({ engine })?.mayBeUnnamed)) {
    const details = await engineOf({ engine })?.describe(clientAt(caller, endpoint), models, told.model);
    if (details) return { ...identity, ...details, engine, models: details.models?.length ? details.models : models };
  }
  return identity;
}
