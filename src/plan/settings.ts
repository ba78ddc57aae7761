import type { SimulatorSettings } from '../core/simulation';
import { InputError } from '../util/errors';
import { checkShape } from './shape';
import { PlanSource } from './source';

/** `--set name=value` arguments, each value read as YAML. */
export function settingsOf(set: readonly string[]): Record<string, unknown> {
  const entries = set.map((setting) => {
    const at = setting.indexOf('=');
    if (at < 1) throw new InputError({ message: '--set takes name=value, and one has no "="' });
    const [name, text] = [setting.slice(0, at), setting.slice(at + 1)];
    try {
      return [name, text === '' ? '' : new PlanSource('--set', text).value];
    } catch {
      throw new InputError({
        message: `the value of --set ${name} is not valid YAML. To pass it as text, put it in quotes: --set '${name}="..."'`,
      });
    }
  });
  return Object.fromEntries(entries);
}

/** For `runner simulate`, which takes the keys of a plan's `simulate`. */
export function simulatorSettings(set: readonly string[]): SimulatorSettings {
  const simulate = settingsOf(set);
  const errors = checkShape('server', { protocol: 'openai-chat', simulate }, []);
  if (errors.length > 0) throw new InputError(errors.map(({ message }) => ({ message: `--set: ${message}` })));
  return simulate;
}
