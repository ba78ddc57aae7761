import { existsSync } from 'node:fs';
import { InputError, messageOf, RunError } from '../core/errors';
import { redactor } from '../core/secrets';
import { starterPlan } from '../plan/starter';
import { examine } from '../servers/examine';
import { EXIT } from './exit';
import { print, save } from './output';

function baseUrl(given: string): string {
  const text = given.includes('://') ? given : `http://${given}`;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new InputError({ message: 'expected a URL such as http://127.0.0.1:8000' });
  if (url.username || url.password || url.search)
    throw new InputError({
      message:
        'give the URL without credentials or a query, which would be written to the plan. A key goes in OPENAI_API_KEY',
    });
  return url.href.replace(/(\/v1\/(chat\/completions|completions|embeddings|models))?\/?$/, '');
}

export async function initCommand(given: string | undefined, { out }: { out: string }): Promise<number> {
  if (existsSync(out))
    throw new InputError({ file: out, message: 'this file exists already. Name another with --out' });
  const url = given && baseUrl(given);
  const key = process.env.OPENAI_API_KEY;
  const examined = url
    ? await examine(url, key).catch((error) => Promise.reject(new RunError(redactor([key ?? ''])(messageOf(error)))))
    : undefined;
  save(out, starterPlan(url && examined ? { ...examined, url } : undefined), 'wx');
  print(`Wrote ${out}${examined ? '' : ', which uses the simulator'}. Run it with: runner ${out}`);
  return EXIT.pass;
}
