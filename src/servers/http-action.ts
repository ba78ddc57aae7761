import { succeeded } from '../core/answer';
import type { Endpoint } from '../core/endpoint';
import type { Action } from '../core/plan';
import { RunError } from '../util/errors';
import type { Caller } from './access';
import { explain, problemWith } from './advice';

/** Makes the call of an `http` phase at one URL, and throws if the answer is not what the plan expects. */
export async function callAction(
  caller: Caller,
  endpoint: Endpoint,
  { method, path, body, expect, timeoutMs }: Action & { kind: 'http' },
): Promise<void> {
  const result = await caller.ask(endpoint, method, path, { body, timeoutMs });
  const status = 'status' in result ? result.status : 0;
  const isExpected = expect ? status === expect : status >= 200 && status < 300;
  if (isExpected && (status >= 300 || succeeded(result))) return;
  const fault = isExpected ? 'was refused' : `did not get ${expect ? `status ${expect}` : 'a 2xx status'}`;
  const advice = `Check the path, "method" and "body" of the phase${isExpected ? '' : ', or set "expect"'}.`;
  const problem = problemWith(endpoint, result);
  throw new RunError(explain(`The call ${method} ${path} ${fault}`, problem, status ? advice : undefined));
}
