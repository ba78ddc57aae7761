import { describeResult, succeeded } from '../core/call';
import { DEFAULT_SERVER } from '../core/defaults';
import type { Endpoint } from '../core/endpoint';
import { RunError } from '../core/errors';
import { asCount, asList, dig } from '../core/json';
import type { Engine } from '../core/plan';
import { HttpTransport } from '../http/transport';
import { Caller, endpointOf } from './access';
import { explain } from './advice';
import { identify } from './identify';

/** The first request may have to wait for a model to load. */
const TRY_TIMEOUT_MS = 120_000;

export interface Examined {
  engine?: Engine;
  model?: string;
  otherModels: string[];
  contextLimit?: number;
  embeds: boolean;
}

/** Ollama tells the context in force only of a model that is loaded. */
async function loadedContext(caller: Caller, endpoint: Endpoint, model?: string): Promise<number | undefined> {
  const loaded = asList(dig(await caller.look(endpoint, '/api/ps'), 'models'));
  return asCount(
    dig(
      loaded.find((entry) => dig(entry, 'name') === model),
      'context_length',
    ),
  );
}

/** For `runner init`: what a server is, and whether it chats or embeds. It sends one or two requests of a token. */
export async function examine(url: string, key: string | undefined): Promise<Examined> {
  const transport = new HttpTransport();
  const caller = new Caller(transport);
  const endpoint = endpointOf(
    { ...DEFAULT_SERVER, name: '', protocol: '', headers: key ? { authorization: `Bearer ${key}` } : {} },
    { url },
    {},
  );
  try {
    const { engine, models, contextLimit, trouble } = await identify(caller, endpoint);
    if (trouble?.httpStatus === 401 || trouble?.httpStatus === 403)
      throw new RunError(
        `The server at ${url} wants a key: HTTP ${trouble.httpStatus}.\nSet OPENAI_API_KEY, and run this again.`,
      );
    if (trouble && !trouble.httpStatus) throw new RunError(explain('No server answered', trouble));
    const [first, ...others] = models;
    const attempt = (route: string, fields: object): ReturnType<Caller['ask']> =>
      caller.ask(endpoint, 'POST', route, { body: { model: first?.id, ...fields }, timeoutMs: TRY_TIMEOUT_MS });
    const messages = [{ role: 'user', content: 'Hello' }];
    const chat = await (engine === 'ollama'
      ? attempt('/api/chat', { messages, stream: false, options: { num_predict: 1 } })
      : attempt('/v1/chat/completions', { messages, max_tokens: 1 }));
    if (!succeeded(chat) && !succeeded(await attempt('/v1/embeddings', { input: 'Hello' }))) {
      throw new RunError(
        `The server at ${url} served neither chat nor embeddings: ${describeResult(chat)}.\nCheck the port, or run \`runner init\` with no URL and edit the plan.`,
      );
    }
    return {
      engine,
      model: first?.id,
      otherModels: others.map(({ id }) => id),
      contextLimit:
        engine === 'ollama' ? await loadedContext(caller, endpoint, first?.id) : (contextLimit ?? first?.contextLimit),
      embeds: !succeeded(chat),
    };
  } finally {
    await transport.close();
  }
}
