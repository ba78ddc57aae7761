import { type CallResult, statusOf, succeeded } from '../core/answer';
import type { Endpoint } from '../core/endpoint';
import type { Server } from '../core/plan';
import type { EngineDetails, EngineSettings } from '../engines/engine';
import { ENGINE_NAMES, engineOf } from '../engines/table';
import { isModelList, type ListedModel, MODELS_ROUTE, type ModelList, readModelList } from '../protocols/model-list';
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

/** The engines that could have given a list that names none. */
function candidatesFor(list: ModelList): string[] {
  return ENGINE_NAMES.filter((name) => {
    const engine = engineOf({ engine: name });
    return engine?.mayBeUnnamed || engine?.isSuggestedBy?.(list);
  });
}

/**
 * Reads the list of models, and then asks the engine's own routes. If neither the plan nor the list names the engine,
 * each one that it could be is tried. It sends only GETs, and a server that answers none of them is still usable.
 */
export async function identify(
  caller: Caller,
  endpoint: Endpoint,
  told: Pick<Server, 'engine' | 'model'> = {},
): Promise<Identity> {
  const listing = await listModels(caller, endpoint);
  const list = readModelList(succeeded(listing) ? parseJson(listing.text) : undefined);
  const { models, owner, vocabulary } = list;
  const named = told.engine ?? ENGINE_NAMES.find((engine) => owner && engineOf({ engine })?.owners.includes(owner));
  const problem = succeeded(listing) ? undefined : problemWith(endpoint, listing);
  const identity: Identity = { engine: named, models, vocabulary, settings: {}, problem };
  if ('failure' in listing) return identity;
  for (const engine of named ? [named] : candidatesFor(list)) {
    const details = await engineOf({ engine })?.describe(clientAt(caller, endpoint), models, told.model);
    if (details) return { ...identity, ...details, engine, models: details.models?.length ? details.models : models };
  }
  return identity;
}
