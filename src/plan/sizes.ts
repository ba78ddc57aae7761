import { estimateTokens } from '../core/content';
import { LIMITS } from '../core/limits';
import type { Load, Workload } from '../core/plan';
import { largest } from '../core/spread';
import { levelsOf } from '../schedule/levels';
import { sumOf } from '../util/arithmetic';
import type { PhaseDocument } from './document';
import type { PlanSection } from './section';
import type { Path } from './source';

// Sizes that would hang a run or fill its memory. Most are products of keys that each look harmless alone.

export function checkSize(section: PlanSection, keys: Path, size: number, limit: number, what: string): void {
  if (size <= limit) return;
  const [asked, most] = [size, limit].map((count) => Math.round(count).toLocaleString('en-US'));
  section.fail(keys, `this asks for ${asked} ${what}, and the limit is ${most}`);
}

/** A closed loop starts all of its users at once. Under a rate, `concurrency` is only a cap, and costs nothing. */
export function checkLoadSize(section: PlanSection, { background = [] }: PhaseDocument, load: Load): void {
  const checkUsers = (keys: Path, users = 0, sessions = load.sessions): void =>
    checkSize(section, keys, Math.min(users, sessions), LIMITS.users, 'users at once');
  for (const [index, { users }] of levelsOf(load).entries()) {
    const ofPhase = load.users === undefined ? 'concurrency' : 'users';
    checkUsers(load.stages[index]?.concurrency ? ['stages', index, 'concurrency'] : [ofPhase], users);
  }
  for (const [index, { rate, concurrency }] of background.entries())
    if (rate === undefined) checkUsers(['background', index, 'concurrency'], concurrency, Infinity);
}

/** A request is built whole in memory. What comes from files is checked once they are read. */
export function checkRequestSize(section: PlanSection, { images, batch, source, prefix }: Workload): void {
  if (images?.files.length === 0) {
    const pixels = images.count * images.width * images.height;
    checkSize(section, ['images'], pixels, LIMITS.requestPixels, 'pixels in one request');
  }
  if (batch === 1) return;
  let tokens = prefix ? largest(prefix.tokens) : 0;
  if (source.kind === 'generated') tokens += largest(source.input);
  if (source.kind === 'prompts') tokens += sumOf(source.prompts, estimateTokens) / source.prompts.length;
  checkSize(section, ['batch'], batch * tokens, LIMITS.requestTokens, 'tokens in one request');
}
