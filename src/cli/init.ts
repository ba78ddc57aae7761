import { existsSync } from 'node:fs';
import { type Fitting, starterPlan } from '../plan/starter';
import type { ProtocolName } from '../protocols/table';
import { examine } from '../servers/examine';
import { InputError, messageOf, RunError } from '../util/errors';
import { isSecretName, redactor } from '../util/secrets';
import { EXIT } from './exit';
import { print, save } from './output';

/** The route that a pasted URL ends in says which protocol is wanted. Chat is tried first anyway. */
function hintIn({ pathname }: URL): ProtocolName | undefined {
  if (/\/embeddings\/?$/.test(pathname)) return 'openai-embeddings';
  return /(?<!\/chat)\/completions\/?$/.test(pathname) ? 'openai-completions' : undefined;
}

function parseUrl(given: string): URL {
  const text = given.includes('://') ? given : `http://${given}`;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new InputError({ message: 'expected a URL such as http://127.0.0.1:8000' });
  if (url.username || url.password || [...url.searchParams.keys()].some(isSecretName))
    throw new InputError({
      message:
        'give the URL without credentials or a key in its query, which would be written to the plan. A key goes in OPENAI_API_KEY',
    });
  return url;
}

function withoutRoute({ origin, pathname, search }: URL): string {
  return (
    origin + pathname.replace(/(\/v1\/(completions|embeddings|models)|(\/v1)?\/chat\/completions)?\/?$/, '') + search
  );
}

async function fittingFor(given: URL): Promise<Fitting> {
  const url = withoutRoute(given);
  const key = process.env.OPENAI_API_KEY;
  try {
    return { ...(await examine(url, key, hintIn(given))), url };
  } catch (error) {
    throw new RunError(redactor([key ?? ''])(messageOf(error)));
  }
}

export async function initCommand(given: string | undefined, { out }: { out: string }): Promise<number> {
  if (existsSync(out))
    throw new InputError({ file: out, message: 'this file exists already. Name another with --out' });
  const fitting = given ? await fittingFor(parseUrl(given)) : undefined;
  save(out, starterPlan(fitting), 'wx');
  print(`Wrote ${out}${fitting ? '' : ', which uses the simulator'}. Run it with: runner ${out}`);
  return EXIT.pass;
}
