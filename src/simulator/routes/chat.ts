import { keyOf } from '../../util/random';
import type { Config } from '../config';
import { Fields, isObject } from '../fields';
import { spell, tokenize } from '../model/tokens';
import { Refusal } from '../refusal';

export interface ChatMessage {
  role: string;
  parts: ArrayLike<number>[];
}

/** Equal images give equal tokens, and so hit the cache. */
export function imageTokens(config: Config, image: unknown): Int32Array {
  if (typeof image !== 'string' || !image) throw new Refusal(400, 'An image must be a URL or base64 text.');
  return new Int32Array(config.image_tokens).fill(keyOf(image)[0]);
}

function contentTokens(config: Config, message: Fields): Int32Array[] {
  if (!Array.isArray(message.raw.content)) return [tokenize(message.text('content') ?? '')];
  return message.objects('content').map((part) => {
    const type = part.text('type');
    if (type === 'text') return tokenize(part.text('text') ?? '');
    if (type === 'image_url') return imageTokens(config, part.object('image_url').raw.url);
    throw new Refusal(400, `Unknown content part: ${type}`);
  });
}

/** Only the texts in a call's arguments count, so a call sent back is the very tokens that were generated. */
function callTokens(call: Fields): Int32Array[] {
  const called = call.object('function');
  if (!called.text('name')) throw new Refusal(400, 'A tool call needs function.name.');
  let values = called.raw.arguments;
  try {
    if (typeof values === 'string') values = JSON.parse(values);
  } catch {
    values = undefined;
  }
  if (!isObject(values)) throw new Refusal(400, 'The arguments of a tool call must be a JSON object.');
  return Object.values(values).map((value) => tokenize(typeof value === 'string' ? value : ''));
}

/** Each call must be answered by the messages right after it. Ollama's calls and results may go without ids. */
function checkToolResults(messages: Fields[], needsIds: boolean): void {
  let open: (string | undefined)[] = [];
  for (const message of [...messages, new Fields({})]) {
    if (message.text('role') === 'tool') {
      const id = message.text('tool_call_id');
      const index = open.findIndex((called) => !needsIds || (id !== undefined && called === id));
      if (index < 0) throw new Refusal(400, `The tool result ${id ?? 'without an id'} answers no tool call.`);
      open.splice(index, 1);
      continue;
    }
    if (open.length > 0) throw new Refusal(400, `The tool call ${open[0] ?? 'without an id'} has no tool result.`);
    open = message.objects('tool_calls').map((call) => call.text('id'));
  }
}

export function readMessages(config: Config, body: Fields, dialect: 'openai' | 'ollama'): ChatMessage[] {
  const messages = body.objects('messages');
  checkToolResults(messages, dialect === 'openai');
  return messages.map((message) => {
    const role = message.text('role');
    if (!role) throw new Refusal(400, 'A message needs a role.');
    const calls = message.objects('tool_calls');
    if (role === 'assistant' && !message.raw.content && calls.length === 0 && toolOf(body)) {
      throw new Refusal(400, 'An assistant message has neither content nor its tool call.');
    }
    const images = message.list('images').map((image) => imageTokens(config, image));
    return { role, parts: [...images, ...contentTokens(config, message), ...calls.flatMap(callTokens)] };
  });
}

export interface Tool {
  name: string;
  /** The parameter that the reply's words are passed as. */
  parameter: string;
  /** Whether the request chose this tool by name. */
  chosen: boolean;
}

/** The tool that the model calls: the one chosen, or else the first. */
export function toolOf(body: Fields): Tool | undefined {
  const tools = body.objects('tools').map((tool) => tool.object('function'));
  if (tools.length === 0 || body.raw.tool_choice === 'none') return undefined;
  const chosen = isObject(body.raw.tool_choice) && body.object('tool_choice').object('function').text('name');
  const tool = chosen ? tools.find((each) => each.text('name') === chosen) : tools[0];
  const name = tool?.text('name');
  if (!tool || !name) throw new Refusal(400, 'tools holds no function of the name that is needed.');
  const [parameter = 'input'] = Object.keys(tool.object('parameters').object('properties').raw);
  return { name, parameter, chosen: Boolean(chosen) };
}

/** A stretch of a reply whose first `reasoningTokens` are reasoning. */
export function splitReply(
  output: readonly number[],
  reasoningTokens: number,
  from: number,
  to: number,
): { reasoning: string; answer: string } {
  return {
    reasoning: spell(output, from, Math.min(to, reasoningTokens)),
    answer: spell(output, Math.max(from, reasoningTokens), to),
  };
}
