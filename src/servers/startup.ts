import { statusOf, succeeded } from '../core/answer';
import type { Endpoint } from '../core/endpoint';
import { controlRoutesOf, engineOf } from '../engines/table';
import { isEmptyModelList } from '../protocols/model-list';
import { parseJson } from '../util/json';
import type { Caller } from './access';
import { type CallProblem, problemWith } from './advice';
import { listModels } from './identify';

// The questions that are asked of a URL before and after a server is launched there.

/** Whether something already answers at the URL. A proxy answers with a 5xx of its own where nothing listens. */
export async function isTaken(caller: Caller, endpoint: Endpoint, route: string): Promise<boolean> {
  const result = await caller.ask(endpoint, 'GET', route);
  return 'status' in result && (!endpoint.proxy || result.status < 500);
}

/**
 * Returns undefined once the server is ready. It is asked both for its health and for its models, because a router can
 * be healthy before it has a worker, and some servers have no health route.
 */
export async function whyNotReady(
  caller: Caller,
  endpoint: Endpoint,
  engine?: string,
): Promise<CallProblem | undefined> {
  const health = await caller.ask(endpoint, 'GET', controlRoutesOf({ engine }).health);
  if ((statusOf(health) ?? Infinity) >= 500) return problemWith(endpoint, health);
  const listing = await listModels(caller, endpoint);
  const problem = problemWith(endpoint, listing);
  const { httpStatus = Infinity } = problem;
  if (!succeeded(listing)) return httpStatus >= 300 && httpStatus < 500 ? undefined : problem;
  const isLoading = isEmptyModelList(parseJson(listing.text)) && !engineOf({ engine })?.readyWithoutModels;
  return isLoading ? { ...problem, message: 'it lists no models' } : undefined;
}
