import { type CallResult, describeResult } from '../core/call';
import { printable } from '../core/printable';

const MOST_MODELS_NAMED = 20;

export interface Trouble {
  url: string;
  message: string;
  httpStatus?: number;
  /** The reply was not in the protocol's form. */
  garbled?: boolean;
  /** Those that the server lists. */
  models?: string[];
}

export function troubleWith({ url }: { url: string }, result: CallResult): Trouble {
  return { url, message: describeResult(result), httpStatus: 'status' in result ? result.status : undefined };
}

export function nameModels(models: readonly string[]): string {
  const more = models.length - MOST_MODELS_NAMED;
  return printable(models.slice(0, MOST_MODELS_NAMED).join(', ')) + (more > 0 ? ` and ${more} more` : '');
}

/** For the usual mistakes: one sentence on what to do. */
function adviceFor({ message, httpStatus, garbled, models = [] }: Trouble): string {
  if (/ECONNREFUSED/.test(message))
    return 'Start the server, or correct the port in "url" (vLLM uses 8000, SGLang 30000, llama.cpp 8080 and Ollama 11434).';
  if (/ENOTFOUND|EAI_AGAIN/.test(message)) return 'Correct the host name in "url".';
  if (/wrong version number|packet length too long|EPROTO/i.test(message))
    return 'That port does not speak TLS, so use http:// in "url".';
  if (/certificate|self.signed/i.test(message))
    return 'Give the authority that signed its certificate as "tls: { ca: FILE }".';
  if (httpStatus === 401 || httpStatus === 403)
    return 'Set "api_key" to the key that the server expects, for example "${env.OPENAI_API_KEY}".';
  if (httpStatus === 407) return 'Put the proxy\'s credentials in "proxy", or set "proxy: false".';
  if (httpStatus && httpStatus >= 300 && httpStatus < 400) return 'Put the final address in "url".';
  if (/model/i.test(message) && /not (found|exist)|unknown|invalid|required/i.test(message))
    return `Set "model" to one that the server ${models.length > 0 ? `lists: ${nameModels(models)}` : 'has'}.`;
  if (/context|too long|longer than/i.test(message))
    return 'Shorten "input" or "output", or start the server with a longer context.';
  if (httpStatus === 404 || httpStatus === 405 || httpStatus === 501 || garbled)
    return 'Check that "protocol" is one that this server speaks and that the port is its own; `runner init URL` finds the protocol.';
  if (httpStatus === 503 || httpStatus === 429)
    return 'Wait until the server has loaded its model and is idle, then run again.';
  if (httpStatus) return 'See the server\'s log, and check "body" and "ignore_eos" for fields that it does not take.';
  return 'Check that the server is up and that "url" has the right scheme, host and port.';
}

/** Two lines: what happened, and what to do. */
export function explain(what: string, trouble: Trouble, advice = adviceFor(trouble)): string {
  return `${what} at ${trouble.url}: ${printable(trouble.message).trimEnd().replace(/\.?$/, '.')}\n${advice}`;
}
