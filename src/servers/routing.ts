import { pathUnder, type Routing } from '../core/endpoint';
import type { Server } from '../core/plan';
import { protocolOf } from '../protocols/table';

/**
 * The ways to read a server's URL, likeliest first. Preflight takes the next one after a 404.
 * For `http://host/v1beta/openai` they lead to `/v1beta/openai/v1/embeddings` and then `/v1beta/openai/embeddings`.
 */
export function routingsOf(server: Pick<Server, 'protocol' | 'path'>, url: string): [Routing, ...Routing[]] {
  const { route } = protocolOf(server);
  const appended = { base: url, path: pathUnder(url, server.path ?? route) };
  if (server.path !== undefined) return [appended];

  const { origin, pathname, search } = new URL(url);
  const given = pathname.replace(/\/+$/, '');
  const bare = route.replace(/^\/v1\//, '/');
  const whole = (ending: string): Routing => ({
    base: origin + given.slice(0, -ending.length) + search,
    path: given + search,
  });
  if (given.endsWith(route)) return [whole(route), appended];
  // No gateway has this as a prefix, whereas one may well serve `/embeddings/v1/embeddings`.
  if (given.endsWith('/chat/completions')) return bare === '/chat/completions' ? [whole(bare), appended] : [appended];
  if (given.endsWith(bare)) return [appended, whole(bare)];
  const unversioned = { base: url, path: given + bare + search };
  return unversioned.path === appended.path ? [appended] : [appended, unversioned];
}
