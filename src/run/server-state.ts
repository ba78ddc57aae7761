import type { Launch } from '../core/plan';
import type { ServerState } from '../core/summary';
import type { ReadyPart } from '../preflight/readiness';
import { distinct } from '../util/lists';
import { isSecretName, type Redact, redactJson } from '../util/secrets';

const FLAG = /^(--?[a-z][\w.-]*)(?:=(.*))?$/is;
/** These differ between any two servers, and explain nothing. */
const ADDRESS = /^--(host|port)$/;

/** Most engines do not tell their flags, but those of a server that the plan launches are known. */
function launchSettings({ command, env }: Launch): ServerState['settings'] {
  const flags = command.flatMap((word, at): [string, string | boolean][] => {
    const [, name, joined] = FLAG.exec(word) ?? [];
    const next = command[at + 1];
    return name ? [[name, joined ?? (next === undefined || FLAG.test(next) ? true : next)]] : [];
  });
  const all = [...flags, ...Object.entries(env)];
  return Object.fromEntries(all.filter(([name]) => !ADDRESS.test(name) && !isSecretName(name)));
}

export function serverStates(parts: readonly ReadyPart[], redact: Redact): ServerState[] {
  const states = parts.map(({ info, part: { server } }) => {
    const { name, engine, version, settings } = info.report();
    const told = { engine, version, settings, launch: server.launch && launchSettings(server.launch) };
    return { name, ...redactJson(told, redact), slots: info.slots, kv_tokens: info.kvTokens };
  });
  return distinct(states);
}
