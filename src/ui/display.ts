import type { Display } from '../core/progress';
import { openPlainDisplay } from './plain';

/** The live display on a terminal, and plain lines anywhere else. */
export async function openDisplay(stream: NodeJS.WriteStream): Promise<Display> {
  if (!stream.isTTY || process.env.TERM === 'dumb' || isInCi()) return openPlainDisplay(stream);
  const { openLiveDisplay } = await withProductionReact(() => import('./live'));
  return openLiveDisplay(stream);
}

/** By Ink's own rule, under which it would draw nothing until the end. */
function isInCi(): boolean {
  return [process.env.CI, process.env.CONTINUOUS_INTEGRATION].some(
    (value) => value !== undefined && value !== '0' && value !== 'false',
  );
}

/**
 * React chooses its build as it loads, and the development one keeps a record of every render. The variable is put
 * back so that a server that the plan launches does not inherit it.
 */
async function withProductionReact<Module>(load: () => Promise<Module>): Promise<Module> {
  const { env } = process;
  const original = env.NODE_ENV;
  env.NODE_ENV = 'production';
  try {
    return await load();
  } finally {
    if (original === undefined) delete env.NODE_ENV;
    else env.NODE_ENV = original;
  }
}
