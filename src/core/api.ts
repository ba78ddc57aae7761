import type { RunView } from './manifest';
import type { RunEvent } from './progress';

export interface PlanOptions {
  /** Each `name=value`, the value in YAML. */
  set?: readonly string[];
  seed?: number;
  salt?: string;
  /** Run only this phase, and the unmeasured ones before it. */
  only?: string;
  /** In place of the plan's. False leaves out the checks against a baseline, in order to record one. */
  baseline?: string | false;
  /** Replace every server by the simulator. */
  simulate?: boolean;
}

export interface RunOptions {
  /** The run directory, which must be new or empty. Default: `results/<UTC time>-<name>`. */
  out?: string;
  /** Threads that send. Default: the cores less one, up to 8. */
  workers?: number;
  /** Interrupts the run. What was measured is kept and reported. */
  signal?: AbortSignal;
  onEvent?(event: RunEvent): void;
}

export interface Run extends RunView {
  directory: string;
}
