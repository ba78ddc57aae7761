import { setTimeout as sleep } from 'node:timers/promises';
import type { Action } from '../core/plan';
import { formatDuration } from '../util/units';
import { cachedAt } from './cached';
import type { TrialContext } from './trial';

/** A phase that sends no load: `wait`, `http` or `flush`. */
export async function runAction(
  { fleet, prepared, readiness, signal, show }: TrialContext,
  action: Action,
): Promise<void> {
  signal.throwIfAborted();
  if (action.kind === 'wait') {
    show({ type: 'activity', text: `waiting ${formatDuration(action.ms)}` });
    await sleep(action.ms, undefined, { signal });
  } else if (action.kind === 'http') {
    show({ type: 'activity', text: `calling ${action.server.name}` });
    await fleet.http(action);
  } else {
    show({ type: 'activity', text: `flushing ${action.server.name}` });
    readiness.flushed(action.server, await fleet.flush(action, cachedAt(prepared, action.server)));
  }
}
