import type { PlanOptions } from '../core/api';
import { describePlan } from '../run/describe-plan';
import { loadPlan } from '../run/load-plan';
import { prepare } from '../run/prepare';
import { EXIT } from './exit';
import { print } from './output';

export async function validateCommand(path: string, options: PlanOptions): Promise<number> {
  const prepared = await prepare(loadPlan(path, options));
  print(describePlan(prepared).join('\n'));
  prepared.materials.dispose();
  return EXIT.pass;
}
