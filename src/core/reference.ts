import { keyOf } from '../util/random';
import type { RequestRecord } from './record';

/** Enough to tell one request of a run from all its others. */
export type RequestKey = Pick<RequestRecord, 'phase' | 'params' | 'trial' | 'session' | 'turn' | 'background'>;

const CODE_LENGTH = 5;

/** Five letters and digits for one trial. They follow from its name, so a summary alone is enough to make them. */
export function trialCode({ phase, params, trial }: Pick<RequestKey, 'phase' | 'params' | 'trial'>): string {
  const [hash] = keyOf(phase, JSON.stringify(params), trial);
  return ((hash >>> 0) % 36 ** CODE_LENGTH).toString(36).padStart(CODE_LENGTH, '0');
}

/** The short name by which reports print a request and `runner show` finds it: `k3f9x-12`, or `k3f9x-12.3` for a later turn. */
export function referenceOf(request: RequestKey): string {
  const { background, session, turn } = request;
  return `${trialCode(request)}-${background ? 'b' : ''}${session}${turn > 0 ? `.${turn}` : ''}`;
}
