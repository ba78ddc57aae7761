import { type CallResult, succeeded } from '../core/answer';
import { DEFAULT_SERVER } from '../core/defaults';
import type { Endpoint } from '../core/endpoint';
import type { Engine, Server } from '../core/plan';
import { HttpTransport } from '../http/transport';
import { RunError } from '../util/errors';
import { asCount, asList, dig, parseJson } from '../util/json';
import { Caller, endpointOf } from './access';
import { adviceOnReaching, type CallProblem, explain, lacksRoute, problemWith } from './advice';
import { identify } from './identify';
import { routingsOf } from './routing';

/** The first request may have to wait for a model to load. */
const TRY_TIMEOUT_MS = 120_000;
/** Some servers refuse a lower limit. */
const OUTPUT_TOKENS = 16;
const MESSAGES = [{ role: 'user', content: 'Hello' }];

/** For each protocol, a request, and the key that a reply to it has. */
const SAMPLES = {
  'openai-chat': { body: { messages: MESSAGES, max_tokens: OUTPUT_TOKENS }, key: 'choices' },
  'openai-completions': { body: { prompt: 'Hello', max_tokens: OUTPUT_TOKENS }, key: 'choices' },
  'openai-embeddings': { body: { input: 'Hello' }, key: 'data' },
  'ollama-chat': { body: { messages: MESSAGES, stream: false, options: { num_predict: 1 } }, key: 'message' },
};

export type Sampled = keyof typeof SAMPLES;

export interface Examined {
  protocol: Sampled;
  /** Set where the server refuses `max_tokens`. */
  outputField?: string;
  engine?: Engine;
  model?: string;
  otherModels: string[];
  contextLimit?: number;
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

/** Tries a protocol at each reading of the URL, as preflight will. */
async function sample(
  caller: Caller,
  endpoint: Endpoint,
  protocol: Sampled,
  fields: object,
): Promise<CallProblem | undefined> {
  const { body, key } = SAMPLES[protocol];
  const problems: CallProblem[] = [];
  for (const { path } of routingsOf({ protocol }, endpoint.url)) {
    const result: CallResult = await caller.exact(endpoint, 'POST', path, {
      body: { ...body, ...fields },
      timeoutMs: TRY_TIMEOUT_MS,
    });
    if (succeeded(result) && dig(parseJson(result.text), key) !== undefined) return undefined;
    const problem = problemWith(endpoint, result);
    if (problem.httpStatus !== 404) return problem;
    problems.push(problem);
  }
  return problems[0];
}

/** Throws for a failure that says nothing of the protocol, since the next one tried might be served by chance. */
function checkAnswered(problem: CallProblem): void {
  const { httpStatus } = problem;
  if (httpStatus === 401)
    throw new RunError(explain('The server wants a key', problem, 'Set OPENAI_API_KEY, and run this again.'));
  if (!httpStatus || adviceOnReaching(problem)) throw new RunError(explain('No server answered', problem));
  if ([408, 429, 502, 503, 504].includes(httpStatus))
    throw new RunError(explain('The server is not ready', problem, 'Wait until it is idle, and run this again.'));
}

async function findProtocol(
  caller: Caller,
  endpoint: Endpoint,
  protocols: readonly Sampled[],
  model: string | undefined,
): Promise<Pick<Examined, 'protocol' | 'outputField'>> {
  const problems: CallProblem[] = [];
  for (const protocol of protocols) {
    const problem = await sample(caller, endpoint, protocol, { model });
    if (!problem) return { protocol };
    checkAnswered(problem);
    const renamed = { model, max_tokens: undefined, max_completion_tokens: OUTPUT_TOKENS };
    if (problem.message.includes('max_tokens') && !(await sample(caller, endpoint, protocol, renamed)))
      return { protocol, outputField: 'max_completion_tokens' };
    problems.push(problem);
  }
  const problem = problems.find((each) => !lacksRoute(each)) ?? (problems[0] as CallProblem);
  const advice =
    problem.httpStatus === 403
      ? 'Set OPENAI_API_KEY, and run this again.'
      : 'Check the port and the path, or run `runner init` with no URL and edit the plan.';
  throw new RunError(explain('The server served no chat, completions or embeddings', problem, advice));
}

/**
 * For `runner init`: what a server is, and which protocol it serves. It sends a few small requests.
 * `hint` is the protocol to try first.
 */
export async function examine(url: string, key: string | undefined, hint?: Sampled): Promise<Examined> {
  const transport = new HttpTransport();
  const caller = new Caller(transport);
  const headers: Server['headers'] = key ? { authorization: `Bearer ${key}` } : {};
  const endpoint = endpointOf({ ...DEFAULT_SERVER, id: '', name: '', protocol: 'openai-chat', headers }, { url }, {});
  try {
    const { engine, models, contextLimit, problem } = await identify(caller, endpoint);
    if (problem && !problem.httpStatus) checkAnswered(problem);
    const [first, ...others] = models;
    const usual: Sampled[] =
      engine === 'ollama'
        ? ['ollama-chat', 'openai-embeddings']
        : ['openai-chat', 'openai-completions', 'openai-embeddings'];
    return {
      ...(await findProtocol(caller, endpoint, [...new Set(hint ? [hint, ...usual] : usual)], first?.id)),
      engine,
      model: first?.id,
      otherModels: others.map(({ id }) => id),
      contextLimit:
        engine === 'ollama' ? await loadedContext(caller, endpoint, first?.id) : (contextLimit ?? first?.contextLimit),
    };
  } finally {
    await transport.close();
  }
}
