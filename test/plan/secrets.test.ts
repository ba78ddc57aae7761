import { expect, test } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { redactor } from '../../src/util/secrets';
import { parse, pointsOf, problemsOf, textOf } from './support';

const SECRET = 'Zq7hidden';
const launch = (command, env?) => ({ launch: { command, env } });
const PLACES = {
  key: (value) => ({ api_key: value }),
  header: (value) => ({ headers: { 'X-Api-Key': value } }),
  bearer: (value) => ({ headers: { Authorization: `Bearer ${value}` } }),
  password: (value) => ({ url: `http://me:${value}@127.0.0.1:1` }),
  user: (value) => ({ backends: [`http://${value}@127.0.0.1:1`] }),
  query: (value) => ({ url: `http://127.0.0.1:1/?v=1&access_token=${value}` }),
  proxy: (value) => ({ proxy: `http://me:${value}@127.0.0.1:1` }),
  body: (value) => ({ body: { auth: { password: value } } }),
  argument: (value) => launch(['serve', '--api-key', value]),
  joined: (value) => launch(['serve', `--hf-token=${value}`]),
  shell: (value) => launch(['sh', '-c', `HF_TOKEN=${value} serve`]),
  environment: (value) => launch(['serve'], { HF_TOKEN: value }),
};
const WAYS = {
  literally: (place) => [{ server: place(SECRET) }],
  'by a variable': (place) => [{ vars: { a: { b: '${c}' }, c: SECRET }, server: place('${a.b}') }],
  'by --set': (place) => [{ vars: { a: `${SECRET}-old` }, server: place('${a}') }, { set: [`a=${SECRET}-new`] }],
  'by a sweep': (place) => [
    { vars: { a: '' }, server: place('${a}'), phase: { sweep: { a: [`${SECRET}1`, `${SECRET}2`] } } },
  ],
  'by a sweep that --set replaces': (place) => [
    { vars: { a: '' }, server: place('${a}'), phase: { sweep: { a: [`${SECRET}1`] } } },
    { set: [`a=[${SECRET}2]`] },
  ],
  'from the environment': (place) => [{ server: place(`\${env.A:-${SECRET}-old}`) }, { env: { A: `${SECRET}-new` } }],
};
const shown = ({ text, resolved, set, outline, name }) => JSON.stringify([text, resolved, set, outline, name]);

test.each(Object.keys(WAYS))('a secret given %s is in nothing that is shown or stored', (way) => {
  for (const [name, place] of Object.entries(PLACES)) {
    const [written, options] = WAYS[way](place);
    const plan = parse(written, options);
    const { server } = plan.phases[0].points[0].parts[0];
    expect(shown(plan), name).not.toContain(SECRET);
    expect(Object.keys(parseYaml(plan.text).servers.main), name).toEqual(
      Object.keys(parseYaml(textOf(written)).servers.main),
    );
    expect(JSON.stringify(server), name).not.toContain('***');
    expect(redactor(plan.secrets)(JSON.stringify(server)), name).not.toContain(SECRET);
    const faulty = textOf(written).replace(/^( {4})(protocol)/m, '$1modle: m\n$1$2');
    expect(JSON.stringify(problemsOf(faulty, options)), name).not.toContain(SECRET);
  }
});

test('points that differ only in a secret stay apart', () => {
  const sweep = { u: ['http://a:first@h', 'http://a:other@h'] };
  const points = pointsOf({ vars: { u: '' }, server: { url: '${u}' }, phase: { sweep } });
  expect(points.map(({ params }) => params.u)).toEqual(['http://***0@h', 'http://***1@h']);
});

test('a key too short to mask everywhere is masked where it is given', () => {
  const plan = parse(
    { vars: { a: 'q1' }, server: { api_key: '${a}', ...launch(['x', '--api-key', 'q2']) } },
    { set: ['a=q3'] },
  );
  expect(shown(plan)).not.toMatch(/q\d/);
});

test('the masked plan keeps its layout and comments, in every style of YAML', () => {
  const planWith = (a, b, c, d) => `# a comment
version: 1
x-key: &key ${a}
servers:
  main:
    protocol: openai-chat # the key goes below
    url: http://127.0.0.1:1
    # api_key: ${d}
    api_key: *key
    headers: { X-Auth-Token: ${b}, X-Team: 'a # b' }
    body:
      password: ${c}
      top_k: 5
workloads: { chat: { input: 8 } }
phases: [{ run: chat, requests: 1 }]
`;
  const { text } = parse(planWith('plainsecret', "'it''s secret'", '|\n        two\n        lines', 'formersecret'));
  expect(text).toBe(planWith('"***"', '"***"', '"***"', '***'));
});

test.each([
  `api_kye: ${SECRET}`,
  `api_key: "${SECRET}`,
  `api_key: !${SECRET} x`,
  `headers: "X-Api-Key: ${SECRET}"`,
  `headers: { Authorization: Bearer ${SECRET}, X-B: [ }`,
  `launch: { command: "serve --api-key ${SECRET}" }`,
  `launch: { command: [serve, --api-key, ${SECRET}, }`,
  `proxy: me:${SECRET}@host:1`,
  `proxy: http://me:a/${SECRET}@host:1`,
  `backends: ["http://h/?key=${SECRET}", ]]`,
])('the faulty line %s is shown without its secret', (line) => {
  const text = textOf({}).replace('    url:', `    ${line}\n    url:`);
  expect(JSON.stringify(problemsOf(text))).not.toContain(SECRET);
});

test('a cookie that is commented out is masked', () => {
  const text = textOf({}).replace('    url:', `    # headers: { Cookie: "a=b; sid=${SECRET}; c=d" }\n    url:`);
  expect(parse(text).text).not.toContain(SECRET);
});

test('ordinary text is not masked', () => {
  const written = {
    vars: { first_token: '500ms', token_budget: 4096, key_file: 'k.pem', question: 'Why is key=value a token: here?' },
    server: {
      headers: { 'X-Routing-Key': '{{session}}' },
      body: { max_tokens: 4096, eos_token: '</s>', prompt_cache_key: 'shared' },
      tls: { cert: 'c.pem', key: 'client.pem' },
      ...launch(['serve', '--max-num-batched-tokens', 8192, '--no-auth', '--tokenizer', 'name'], {
        TOKENIZERS_PARALLELISM: 'false',
      }),
    },
    workloads: { chat: { mix: { auth: 3 } }, auth: { prompts: ['${question}', 'Run it with --password hunter22'] } },
  };
  const plan = parse(written);
  expect(plan.text).toBe(textOf(written));
  expect(plan.secrets).toEqual([]);
});

test('a placeholder or a short key does not garble what is like it', () => {
  expect(parse({ server: { protocol: 'ollama', api_key: 'ollama' } }).resolved.servers.main).toMatchObject({
    protocol: 'ollama',
    api_key: '***',
  });
  expect(redactor(['1234'])('port 12345, key 1234, Bearer%201234')).toBe('port 12345, key ***, Bearer%20***');
});

test("the environment's own keys and proxy passwords are known, since a launched server may print them", () => {
  const env = { VLLM_API_KEY: `${SECRET}-vllm`, HTTPS_PROXY: `http://me:${SECRET}@p`, HOME: '/home/somebody' };
  expect(redactor(parse({}, { env }).secrets)(Object.values(env).join(' '))).toBe('*** http://me:***@p /home/somebody');
});
