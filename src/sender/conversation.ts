import { headersFor } from '../core/answer';
import { type Content, idsContent, textContent } from '../core/content';
import type { Ask, Body, Message, ToolCall } from '../protocols/protocol';
import { mergeDeep } from '../util/json';
import type { Script, TurnScript } from '../workload/script';
import type { Outgoing } from './attempt';
import type { Expected } from './expect';
import type { Job } from './job';
import type { Reply } from './reply';
import type { Route } from './route';

export interface Turn {
  script: TurnScript;
  outgoing: Outgoing;
  expected: Expected;
  newTokens: number;
  contextTokens: number;
  sharedTokens?: number;
  /** The server's count of the prompt will be above `contextTokens`, by an amount that we cannot know. */
  extraPrompt?: boolean;
}

const TOOL_DONE = textContent('done', 1);

function tokensOf(contents: readonly Content[]): number {
  return contents.reduce((sum, content) => sum + content.tokens, 0);
}

/** Where the server's count takes in reasoning or other choices, each frame of the answer is taken as a token. */
function answerTokens({ info, sawReasoning, outputMs, answerMs, tokens, otherChoices }: Reply): number {
  if (otherChoices.frames > 0 || (sawReasoning && !info.reasoningTokens))
    return outputMs.filter((ms) => ms >= (answerMs ?? Infinity)).length;
  return Math.max(0, (info.outputTokens ?? tokens) - (info.reasoningTokens ?? 0));
}

/** Turns a script into requests, and keeps the history between them. Each piece of it is encoded once. */
export class Conversation {
  /** The server keeps the history, in a session that must be opened and closed. */
  readonly keptByServer: boolean;
  private history: Message[] = [];
  private historyTokens = 0;
  /** The length of the history by the server's own counts. */
  private countedTokens = 0;
  private toolCalls: ToolCall[] = [];
  private previousRequest: string | null = null;

  constructor(
    readonly script: Script,
    readonly route: Route,
    private readonly job: Job,
  ) {
    this.keptByServer = route.prepared.workload.history !== 'full' && job.purpose !== 'prime';
  }

  get url(): Route['urls'][number] {
    return this.route.urls[this.script.url] as Route['urls'][number];
  }

  turn(index: number, script: TurnScript): Turn {
    const { route, keptByServer } = this;
    const { server, protocol, prepared, streamed } = route;
    const { workload } = prepared;
    if (index === 0 || script.standalone) {
      this.history = this.script.system ? [{ role: 'system', content: this.script.system }] : [];
      this.historyTokens = 0;
    }
    const opening = this.historyTokens === 0 ? tokensOf(this.history.map((message) => message.content)) : 0;
    const newTokens = opening + tokensOf(script.inputs) + (script.recorded?.tokens ?? 0);
    const contextTokens = this.historyTokens + newTokens;
    this.history.push(...this.newMessages(script));

    const continues = index + 1 < this.script.turns;
    const pinned = server.sticky || (this.job.purpose === 'prime' && (prepared.ranks[this.script.url] as number) > 1);
    const ask: Ask = {
      model: workload.model ?? route.model,
      dialect: route.dialect,
      stream: streamed,
      messages: this.history,
      recorded: script.recorded?.messages,
      inputs: script.inputs,
      outputField: server.outputField,
      maxTokens: script.output,
      ignoreEos: prepared.ignoreEos,
      needsIds: continues && workload.send === 'ids' && !keptByServer && !script.standalone,
      temperature: workload.temperature,
      lora: workload.lora,
      rank: pinned ? this.script.rank : undefined,
      session: keptByServer ? { id: this.script.id, previousRequest: this.previousRequest } : undefined,
    };
    const body = mergeDeep(mergeDeep(this.generatedBody(ask, script), server.body), workload.body);
    const { limit, forced, choices, extraPrompt, results } = protocol.asksFor(body);
    const { endpoint, path } = this.url;
    const { encoding } = protocol;
    const headers = Object.assign(headersFor(endpoint, this.script.id, encoding.contentType), protocol.headers?.(ask));
    const exactIds = workload.send === 'ids';
    return {
      script,
      outgoing: {
        http: { endpoint, method: 'POST', path, headers, body: encoding.encode(body) },
        protocol,
        streamed,
        timeoutMs: server.timeoutMs,
        keepsText: continues || this.job.save.includes('replies') || this.job.save.includes('reply_hash'),
        keepsFrames: this.job.save.includes('replies'),
        asked: limit,
        choices,
        lenient: server.ending === 'lenient',
      },
      expected: {
        outputTokens: forced ? limit : undefined,
        inputTokens: exactIds ? contextTokens : undefined,
        leastInputTokens: keptByServer ? this.countedTokens : undefined,
        needsIds: ask.needsIds,
        results,
        rank: ask.rank,
      },
      newTokens,
      contextTokens,
      extraPrompt,
      sharedTokens: this.historyTokens > 0 && script.shared !== undefined ? this.historyTokens : script.shared,
    };
  }

  /** Adds the server's real answer, without its reasoning. */
  answered(turn: Turn, reply: Reply): void {
    const { ids, text = reply.text, toolCalls = [], requestId, inputTokens, outputTokens } = reply.info;
    const asIds = this.route.prepared.workload.send === 'ids';
    // Ids, and a history that the server keeps, hold the reasoning too.
    const tokens = asIds || this.keptByServer ? (ids?.length ?? outputTokens ?? reply.tokens) : answerTokens(reply);
    this.historyTokens = turn.contextTokens + tokens;
    this.countedTokens = (inputTokens ?? 0) + (outputTokens ?? 0);
    this.previousRequest = requestId ?? null;
    this.toolCalls = this.route.flat ? [] : toolCalls;
    if (this.keptByServer) {
      this.history = [];
      return;
    }
    const content = asIds ? idsContent(ids ?? []) : textContent(text, tokens);
    this.history.push({ role: 'assistant', content, toolCalls: this.toolCalls.length > 0 ? toolCalls : undefined });
  }

  /** After tool calls, the new text is the first one's result, as an agent would send it. */
  private newMessages({ inputs, query, images, standalone }: TurnScript): Message[] {
    const content = query ?? inputs[0];
    if (!content) return [];
    if (this.toolCalls.length === 0 || standalone) return [{ role: 'user', content, images }];
    return this.toolCalls.map((answers, index) => ({
      role: 'tool',
      content: index === 0 ? content : TOOL_DONE,
      answers,
    }));
  }

  private generatedBody(ask: Ask, { recorded }: TurnScript): Body {
    const { protocol, prepared, server } = this.route;
    const generated = protocol.body(ask);
    if (!recorded?.body || !protocol.replay) return generated;
    const named = prepared.workload.model ?? prepared.workload.lora ?? server.model;
    return protocol.replay(recorded.body, generated, named !== undefined);
  }
}
