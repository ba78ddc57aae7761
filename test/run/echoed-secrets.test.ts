// A server that puts a part of a secret header into its error message.
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { mock, sendJson } from '../support/mock';
import { runPlan } from '../support/runner';
import { planFor, read } from './support';

const base64 = (text) => Buffer.from(text).toString('base64');

/** A server's keys, and what it echoes. Each echo holds "Zq7", or is the base64 of a text that does. */
const CASES = {
  'the only cookie': [{ headers: { Cookie: 'session=Zq7hiddenvalue' } }, ['Zq7hiddenvalue']],
  'each of several cookies, short, quoted, padded, escaped or signed': [
    {
      headers: {
        cookie: 'theme=dark; a=Zq7ab;b="Zq7 quoted"; c=Zq7padded==; d=Zq7%2Fescaped; e=s%3AZq7identity.Zq7signature',
      },
    },
    ['Zq7ab', 'Zq7 quoted', 'Zq7padded==', 'Zq7/escaped', 'Zq7identity', 'Zq7signature'],
  ],
  'a cookie from the environment': [{ headers: { Cookie: '${env.JAR}' } }, ['Zq7first', 'Zq7second']],
  'a cookie beside a variable': [{ headers: { Cookie: 'a=Zq7a; ${env.JAR}' } }, ['Zq7a', 'Zq7second']],
  'credentials without their scheme': [{ headers: { Authorization: 'Api-Key Zq7credentials' } }, ['Zq7credentials']],
  'the password of Basic': [
    { headers: { Authorization: `Basic ${base64('me:Zq7pass word')}` } },
    ['Zq7pass word', base64('me:Zq7pass word')],
  ],
  'a parameter': [
    { headers: { 'X-Auth': 'HMAC keyId="Zq7keyname", signature="Zq7signed,text", nonce=Zq7nonce' } },
    ['Zq7keyname', 'Zq7signed,text', 'Zq7nonce'],
  ],
  'half of a key': [{ api_key: 'Zq7keyident:Zq7keysecret' }, ['Zq7keyident', 'Zq7keysecret']],
};

test.for(Object.entries(CASES))('%s reaches neither the screen nor a file', async ([, [keys, echoes]]) => {
  const message = (parts) => `In the dark, no such user: ${parts.join(' / ')}.`;
  const server = await mock((_call, response) => sendJson(response, 401, { error: { message: message(echoes) } }));
  for (const preflight of [false, true]) {
    const plan = planFor({ ...server.entry, ...keys, preflight }, [{ run: 'w', requests: 1 }]);
    const run = await runPlan(plan, { env: { JAR: 'x=Zq7first; y=Zq7second' } });
    expect(run.stdout + run.stderr).toContain(message(echoes.map(() => '***')).slice(0, 30));
    const files = readdirSync(run.directory).map((name) => [name, read(run.directory, name)]);
    const leaks = [['screen', run.stdout + run.stderr], ...files].filter(([, text]) =>
      ['Zq7', ...echoes].some((secret) => text.includes(secret)),
    );
    expect(leaks.map(([name]) => name)).toEqual([]);
  }
});
