import { randomUUID } from 'node:crypto';
import type { Config } from '../config';
import type { Job } from '../model/job';
import { spell } from '../model/tokens';
import { DONE, event } from '../reply';
import { splitReply, type Tool } from './chat';

export interface Asked {
  chat: boolean;
  model: string;
  tool?: Tool;
  includeUsage: boolean;
  continuousUsage: boolean;
}

/** Writes a job's output as a chat or text completion, in the manner of the configured engine. */
export class OpenAiReply {
  private readonly id: string;
  private readonly created = Math.floor(Date.now() / 1000);
  private readonly reasoningTokens: number;
  private readonly reasoningKey: string;
  /** What every chunk starts with, encoded once. */
  private readonly opening: string;

  constructor(
    private readonly config: Config,
    private readonly job: Job,
    private readonly asked: Asked,
  ) {
    this.id = `${asked.chat ? 'chatcmpl' : 'cmpl'}-${randomUUID()}`;
    this.reasoningTokens = asked.chat ? config.reasoning_tokens : 0;
    this.reasoningKey = config.engine === 'vllm' || config.engine === 'ollama' ? 'reasoning' : 'reasoning_content';
    this.opening = `data: ${JSON.stringify(this.header('chat.completion.chunk')).slice(0, -1)},`;
  }

  whole(): object {
    const { output } = this.job;
    const content = this.asked.chat
      ? { message: { role: 'assistant', content: null, ...this.delta(0, output.length, true) } }
      : { text: spell(output) };
    const choices = [{ index: 0, ...content, finish_reason: this.finishReason() }];
    return { ...this.header('chat.completion'), choices, ...this.totals() };
  }

  frame(from: number, to: number, last: boolean): string {
    const { chat, includeUsage, continuousUsage } = this.asked;
    const { engine } = this.config;
    const running = continuousUsage ? { usage: this.counts(to) } : undefined;
    const finish = last ? this.finishReason() : null;
    const usageChunk = last && includeUsage ? this.chunk([], this.totals()) : '';
    const ending = last ? usageChunk + DONE : '';
    if (!chat) {
      const choices = [{ index: 0, text: spell(this.job.output, from, to), finish_reason: finish }];
      if (last && engine === 'llama.cpp') return this.chunk(choices, this.totals()) + DONE;
      return this.chunk(choices, running) + ending;
    }
    const chunk = (delta: object, finish_reason: string | null, extra?: object): string =>
      this.chunk([{ index: 0, delta, finish_reason }], extra);
    const role = from === 0 ? chunk({ role: 'assistant', content: engine === 'llama.cpp' ? null : '' }, null) : '';
    const delta = this.delta(from, to, last);
    if (!last || engine === 'vllm') return role + chunk(delta, finish, running) + ending;
    return role + chunk(delta, null, running) + chunk({}, finish, includeUsage ? {} : this.timings()) + ending;
  }

  private header(chatObject: string): object {
    const { chat, model } = this.asked;
    return { id: this.id, object: chat ? chatObject : 'text_completion', created: this.created, model };
  }

  private chunk(choices: object[], extra?: object): string {
    return this.opening + event({ choices, ...extra }).slice('data: {'.length);
  }

  private delta(from: number, to: number, last: boolean): object {
    const { reasoning, answer } = splitReply(this.job.output, this.reasoningTokens, from, to);
    const delta: Record<string, unknown> = reasoning ? { [this.reasoningKey]: reasoning } : {};
    const { tool } = this.asked;
    if (!answer) return delta;
    if (!tool) return Object.assign(delta, { content: answer });
    const rest = answer + (last ? '"}' : '');
    const call =
      from > this.reasoningTokens
        ? { function: { arguments: rest } }
        : {
            id: `call_${this.id.slice(-12)}`,
            type: 'function',
            function: { name: tool.name, arguments: `{${JSON.stringify(tool.parameter)}:"${rest}` },
          };
    return Object.assign(delta, { tool_calls: [{ index: 0, ...call }] });
  }

  private finishReason(): string {
    const { tool } = this.asked;
    if (this.job.state === 'aborted') return 'abort';
    if (!tool || this.job.output.length <= this.reasoningTokens) return this.job.finish;
    return tool.chosen ? 'stop' : 'tool_calls';
  }

  private counts(outputTokens: number): object {
    const { promptTokens } = this.job;
    return { prompt_tokens: promptTokens, completion_tokens: outputTokens, total_tokens: promptTokens + outputTokens };
  }

  private totals(): object {
    const { engine, report_cached } = this.config;
    const { output, cachedTokens } = this.job;
    const reasoning = { reasoning_tokens: Math.min(this.reasoningTokens, output.length) };
    const details = engine === 'sglang' && cachedTokens === 0 ? null : { cached_tokens: cachedTokens };
    const usage = {
      ...this.counts(output.length),
      ...(report_cached && { prompt_tokens_details: details }),
      ...(engine === 'sglang' && reasoning),
      ...(engine === 'vllm' && this.reasoningTokens > 0 && { completion_tokens_details: reasoning }),
    };
    return { usage, ...this.timings() };
  }

  private timings(): object {
    if (this.config.engine !== 'llama.cpp') return {};
    const { job } = this;
    const timings = {
      ...(this.config.report_cached && { cache_n: job.cachedTokens }),
      prompt_n: job.promptTokens - job.cachedTokens,
      prompt_ms: job.firstTokenAt - job.prefillAt,
      predicted_n: job.output.length,
      predicted_ms: job.endedAt - job.firstTokenAt,
    };
    return { timings };
  }
}
