import { setTimeout as sleep } from 'node:timers/promises';
import { type Endpoint, pathAt } from '../core/endpoint';
import type { EngineClient } from '../engines/engine';
import type { Caller } from './access';
import { scrapeRoute } from './scrape';

/** Gives an engine's file its way to call one URL. */
export function clientAt(caller: Caller, endpoint: Endpoint): EngineClient {
  return {
    ask: (method, route, options) => caller.ask(endpoint, method, route, options),
    look: (...routes) => caller.look(endpoint, ...routes),
    follow: (route, options) => caller.follow(endpoint, pathAt(endpoint, route), options),
    scrape: async (route) => (await scrapeRoute(caller, endpoint, route))[0]?.values ?? {},
    sleep: (ms) => sleep(ms, undefined, { signal: caller.signal }),
  };
}
