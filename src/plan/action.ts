import type { Action } from '../core/plan';
import type { Json } from '../core/record';
import { engineOf } from '../engines/table';
import type { PhaseDocument } from './document';
import { chosenServer } from './parts';
import type { Block, Reader } from './reader';
import { toMs } from './section';
import { checkPath } from './server';
import type { Vars } from './variables';

const CALL_TIMEOUT = '30s';

/** A phase that sends no load: `flush`, `wait` or `http`. */
export function buildAction(
  reader: Reader,
  kind: Action['kind'],
  { document, section }: Block<PhaseDocument>,
  vars: Vars,
): Action | undefined {
  const value = document[kind];
  if (value === undefined) return section.lack(kind, `"${kind}" has no value`);
  const name = reader.secrets.maskText(document.name ?? `${kind}-${value}`);
  if (kind === 'wait') return { kind, name, ms: section.timed(kind, toMs(value)) };
  const timeoutMs = section.positive('timeout', document.timeout ?? CALL_TIMEOUT) as number;
  const key = kind === 'flush' ? 'flush' : 'server';
  const server = chosenServer(reader, document[key], { vars, section, serverKeys: [key] });
  const engine = server && !server.simulate ? engineOf(server) : undefined;
  if (kind === 'flush' && engine && !engine.flush)
    section.fail(kind, `this server cannot be flushed. ${engine.flushAdvice}`);
  if (kind === 'flush') return server && { kind, name, server, timeoutMs };
  const { body, expect, method = body === undefined ? 'GET' : 'POST' } = document;
  checkPath(section, 'http', value);
  if (!/^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)$/i.test(method))
    section.fail('method', `expected a method such as GET or POST, got "${method}"`);
  return (
    server && {
      kind,
      name,
      server,
      path: value,
      method: method.toUpperCase(),
      body: body as Json,
      expect,
      timeoutMs,
    }
  );
}
