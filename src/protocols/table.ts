import { ollama, ollamaChat } from './ollama';
import { openaiChat } from './openai-chat';
import { openaiCompletions } from './openai-completions';
import { openaiEmbeddings } from './openai-embeddings';
import type { Protocol } from './protocol';
import { rerank } from './rerank';
import { sglang } from './sglang';

const PROTOCOLS = {
  'openai-chat': openaiChat,
  'openai-completions': openaiCompletions,
  'openai-embeddings': openaiEmbeddings,
  rerank,
  sglang,
  ollama,
  'ollama-chat': ollamaChat,
};

export const PROTOCOL_NAMES = Object.keys(PROTOCOLS);

export function protocolOf(server: { protocol: string }): Protocol {
  return PROTOCOLS[server.protocol as keyof typeof PROTOCOLS];
}

/** Ollama ignores `ignore_eos` on its OpenAI routes too. */
export function canForceLength(server: { protocol: string; engine?: string }): boolean {
  return protocolOf(server).can.includes('force-length') && server.engine !== 'ollama';
}
