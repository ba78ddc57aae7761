import type { Part } from '../core/plan';
import type { Warning } from '../core/summary';
import { engineOf } from '../engines/table';
import { protocolOf } from '../protocols/table';
import type { ServerFacts, ServerInfo } from '../servers/server-info';
import { type SendPreflight, wasServed } from './request';

// Finds what a plan asks for and a server accepts without doing it.

function ignored({ server }: Part, text: string): Warning {
  return { code: 'ignored_setting', message: `The server "${server.name}" ${text}` };
}

/** The settings that the server's engine is known to ignore. */
export function ignoredSettings(part: Part, info: ServerInfo): Warning[] {
  const texts = engineOf(info)?.ignores?.(info.engineUse(part)) ?? [];
  return texts.flatMap((text) => (text ? ignored(part, text) : []));
}

/** Whether requests name their rank in a header. A reply on these routes does not say which rank served it. */
export function usesRankHeader({ server }: Part, { ranks }: ServerFacts): boolean {
  return protocolOf(server).rankHeader !== undefined && ranks.some((count) => count > 1);
}

/**
 * Asks for a rank that cannot exist: a server that reads the header refuses. Without preflight there is no `send`, and
 * only what is known of the engine can tell.
 */
export async function ignoredRanks(
  part: Part,
  info: ServerInfo,
  facts: ServerFacts,
  send?: SendPreflight,
): Promise<Warning[]> {
  const { ranks } = engineOf(info) ?? {};
  // A rank that is not a number is the safest, since it is refused before it can reach a scheduler.
  const rank = ranks?.impossible(Math.max(...facts.ranks)) ?? 'none';
  const ignores = send
    ? (await send({ name: 'rank', rank })).some((record) => wasServed(record) && facts.ranks[record.session] !== 1)
    : ranks?.ignoresHeader(info.version ?? '', protocolOf(part.server).generates);
  const effect = part.server.sticky ? '"dp_routing: sticky" does nothing' : 'a prime may not reach every rank';
  const text = `ignores the rank that a request names on this route, so ${effect}. Give each rank a URL of its own, and list them in "url".`;
  return ignores ? [ignored(part, text)] : [];
}
