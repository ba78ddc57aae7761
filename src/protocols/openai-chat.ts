import { joinContent, textContent } from '../core/content';
import { spliced } from './encode';
import { asksFor, generating, modelName, rankHeader } from './openai';
import { reader } from './openai-reader';
import type { Body, Image, Message, Protocol } from './protocol';

function imagePart({ mediaType, base64 }: Image): Body {
  const url = joinContent([textContent(`data:${mediaType};base64,`, 0), base64]);
  return { type: 'image_url', image_url: { url: spliced(url) } };
}

function wireMessage({ role, content, images, toolCalls, answers }: Message): Body {
  return {
    role,
    content: images ? [...images.map(imagePart), { type: 'text', text: spliced(content) }] : spliced(content),
    tool_calls: toolCalls?.map(({ id, extra, ...call }) => ({ ...extra, id, type: 'function', function: call })),
    tool_call_id: answers?.id,
  };
}

export const openaiChat: Protocol = {
  route: '/v1/chat/completions',
  framing: 'sse',
  can: ['messages', 'force-length', 'ranks', 'lora', 'openai-bodies'],
  body: (ask) =>
    generating({ model: modelName(ask), messages: ask.messages.map(wireMessage).concat(ask.recorded ?? []) }, ask),
  headers: rankHeader,
  asksFor,
  promptOf: (body) => body.messages,
  reader,
};
