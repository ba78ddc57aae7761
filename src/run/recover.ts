import { pointOf, type TrialStep } from '../plan/steps';
import type { FinishedTrial, TrialContext } from './trial';

/** Makes sure that the last trial has left the next one's servers alive, and between two probes also idle. */
export async function recover(
  { fleet, readiness }: TrialContext,
  last: FinishedTrial | undefined,
  next: TrialStep,
): Promise<void> {
  fleet.checkAlive();
  if (!last) return;
  const loaded = new Set(pointOf(last.step).parts.map(({ server }) => server.name));
  const failed = Object.keys(last.ended).some((status) => status !== 'ok');
  for (const part of pointOf(next).parts.filter(({ server }) => loaded.has(server.name))) {
    if (last.ended.connection_error) await fleet.checkReachable(part.server);
    if (next.probe !== null && last.step.probe !== null) await readiness.awaitIdle(part, failed);
  }
}
