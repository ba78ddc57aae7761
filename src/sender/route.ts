import { type Endpoint, pathAt } from '../core/endpoint';
import type { Protocol } from '../protocols/protocol';
import { protocolOf } from '../protocols/table';
import type { Redact } from '../util/secrets';
import type { PromptForm } from '../workload/scripts';
import type { Supply } from '../workload/supply';
import type { Job, Target } from './job';

/** One part of a job, with what every one of its requests needs worked out once. */
export interface Route extends Target, PromptForm {
  supply: Supply;
  protocol: Protocol;
  streamed: boolean;
  urls: { endpoint: Endpoint; path: string; label: string }[];
}

export function routesOf({ supplies, targets }: Job, redact: Redact): Route[] {
  return targets.map((target, part) => {
    const { server, endpoints } = target;
    const protocol = protocolOf(server);
    return {
      ...target,
      supply: supplies[part] as Supply,
      protocol,
      streamed: server.stream && protocol.framing !== null,
      flat: !protocol.can.includes('messages'),
      query: protocol.can.includes('query'),
      urls: endpoints.map((endpoint) => ({
        endpoint,
        path: endpoint.routing?.path ?? pathAt(endpoint, server.path ?? protocol.route),
        label: redact(endpoint.url),
      })),
    };
  });
}
