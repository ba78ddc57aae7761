import { randomUUID } from 'node:crypto';
import { keyOf, type Random, randomFrom } from '../../util/random';
import type { Config } from '../config';
import type { Incoming, Routes } from '../http';
import { TokenContext } from '../model/context';
import { Generation } from '../model/job';
import { countTokens, tokenize } from '../model/tokens';
import type { RankPicker } from '../rank';
import { checkFits, outputRoom, Refusal } from '../refusal';
import { replyWhole } from '../reply';

const DIMENSIONS = 32;
const MAX_DIMENSIONS = 4096;
const MAX_INPUTS = 2048;

/** The pieces of one text that the model reads. */
type Input = ArrayLike<number>[];

/** The same numbers for the same input. */
function randomFor(input: Input): Random {
  const context = new TokenContext(countTokens(input));
  for (const part of input) context.append(part);
  return randomFrom(keyOf(...context.pages));
}

/** All the inputs of a request are one prefill, which takes one place in the batch and bypasses the cache. */
function pool(
  config: Config,
  place: RankPicker,
  call: Incoming,
  inputs: Input[],
  reply: (usage: object) => unknown,
): void {
  if (inputs.length === 0 || inputs.length > MAX_INPUTS) {
    throw new Refusal(400, `A request takes 1 to ${MAX_INPUTS} inputs.`);
  }
  for (const input of inputs) checkFits(config, countTokens(input));
  const context = new TokenContext(Infinity);
  for (const part of inputs.flat()) context.append(part);
  // It has no output, but its inputs must fit the KV cache together.
  outputRoom(config, context.length, 0, 0);
  const usage = { prompt_tokens: context.length, total_tokens: context.length };
  replyWhole(call, place(context), [new Generation(context, 0, 'stop')], () => reply(usage));
}

function embed(config: Config, place: RankPicker, call: Incoming): void {
  const { body } = call;
  const inputs = body.prompts('input').map((tokens) => [tokens]);
  const model = body.text('model') ?? config.model;
  const base64 = body.text('encoding_format') === 'base64';
  const length = body.count('dimensions') ?? DIMENSIONS;
  if (length < 1 || length > MAX_DIMENSIONS) throw new Refusal(400, `dimensions must be from 1 to ${MAX_DIMENSIONS}.`);
  const embedding = (input: Input): string | number[] => {
    const random = randomFor(input);
    const direction = Array.from({ length }, () => random() - 0.5);
    const norm = Math.hypot(...direction);
    const unit = direction.map((value) => Math.round((value / norm) * 1e6) / 1e6);
    return base64 ? Buffer.from(Float32Array.from(unit).buffer).toString('base64') : unit;
  };
  pool(config, place, call, inputs, (usage) => ({
    object: 'list',
    model,
    data: inputs.map((input, index) => ({ object: 'embedding', index, embedding: embedding(input) })),
    usage: { ...usage, completion_tokens: 0 },
  }));
}

function rerank(config: Config, place: RankPicker, call: Incoming): void {
  const { body } = call;
  const query = tokenize(body.text('query') ?? '');
  const documents = body.list('documents');
  if (query.length === 0 || !documents.every((document) => typeof document === 'string')) {
    throw new Refusal(400, 'Reranking needs a query and a list of texts in documents.');
  }
  const model = body.text('model') ?? config.model;
  const kept = body.count('top_n') || documents.length;
  const pairs = documents.map((document) => [query, tokenize(document)]);
  pool(config, place, call, pairs, (usage) => {
    const best = pairs
      .map((pair, index) => ({ index, score: randomFor(pair)(), tokens: countTokens(pair), text: documents[index] }))
      .sort((a, b) => b.score - a.score)
      .slice(0, kept);
    if (config.engine === 'sglang') {
      return best.map(({ index, score, tokens, text }) => ({
        score,
        document: text,
        index,
        meta_info: { prompt_tokens: tokens },
      }));
    }
    const results = best.map(({ index, score, text }) => ({
      index,
      ...(config.engine !== 'llama.cpp' && { document: { text } }),
      relevance_score: score,
    }));
    return { id: `rerank-${randomUUID()}`, model, usage, results };
  });
}

export function poolingRoutes(config: Config, place: RankPicker): Routes {
  const ranking = (call: Incoming): void => rerank(config, place, call);
  return {
    'POST /v1/embeddings': (call) => embed(config, place, call),
    'POST /v1/rerank': ranking,
    ...(config.engine !== 'sglang' && { 'POST /rerank': ranking, 'POST /v2/rerank': ranking }),
  };
}
