import type { LoadPhase, Phase } from '../core/plan';
import type { PhaseDocument } from './document';
import type { PlanSection } from './section';

// Which keys belong to which kind of phase.

type PhaseKey = keyof PhaseDocument;

const LOAD_KEYS: PhaseKey[] = [
  'server',
  'rate',
  'stages',
  'arrival',
  'burstiness',
  'speed',
  'concurrency',
  'users',
  'spread',
  'pace',
  'order',
  'requests',
  'sessions',
  'duration',
  'drain',
  'background',
  'max_errors',
  'text',
  'settle',
  'window',
];
const TRIAL_KEYS: PhaseKey[] = ['sweep', 'repeat', 'interleave', 'before'];
/** The keys that each kind of phase takes, beside its own and `name`. */
const KEYS_OF = {
  run: [...LOAD_KEYS, ...TRIAL_KEYS, 'search', 'best', 'slo', 'assertions'],
  warmup: [...LOAD_KEYS, ...TRIAL_KEYS],
  prime: ['server', 'sweep'],
  flush: ['timeout'],
  wait: [],
  http: ['server', 'method', 'body', 'expect', 'timeout'],
} satisfies Record<Phase['kind'], PhaseKey[]>;
export const KINDS = Object.keys(KEYS_OF) as Phase['kind'][];
const OPTIONAL_KEYS = new Set<string>(Object.values(KEYS_OF).flat());

/** Reports each key that belongs to another kind of phase, and leaves it out. */
export function keysThatFit(
  kind: Phase['kind'],
  written: Record<string, unknown>,
  section: PlanSection,
): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(written).filter(([key]) => {
      const fits = !OPTIONAL_KEYS.has(key) || (KEYS_OF[kind] as string[]).includes(key);
      return fits || section.fail(key, `"${key}" has no meaning in a "${kind}" phase`);
    }),
  );
}

export function sweepableKeys(kind: LoadPhase['kind']): string[] {
  return [kind, ...KEYS_OF[kind].filter((key) => !TRIAL_KEYS.includes(key) && key !== 'assertions' && key !== 'best')];
}

/** What to say of a swept variable that its phase never reads. */
export function unusedVariable(name: string): string {
  const remedy = OPTIONAL_KEYS.has(name)
    ? `For the phase's own key, add "${name}: \${${name}}" to the phase, or rename the variable`
    : `Use it as \${${name}}`;
  return `this phase does not depend on the variable "${name}", so every point would be the same. ${remedy}`;
}
