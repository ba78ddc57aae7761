import { asCount, asList, asText, dig } from '../util/json';

// OpenAI's list of models, with the fields that engines add to it. Each function takes the parsed answer.

export const MODELS_ROUTE = '/v1/models';

export interface ListedModel {
  id: string;
  contextLimit?: number;
}

export interface ModelList {
  /** The base models, without adapters. */
  models: ListedModel[];
  /** The first model's owner, where engines put their own name. */
  owner?: string;
  /** The first model's number of tokens. */
  vocabulary?: number;
}

function vocabularyIn(entry: unknown): number | undefined {
  return asCount(dig(entry, 'meta', 'n_vocab'));
}

export function readModelList(answer: unknown): ModelList {
  const entries = asList(dig(answer, 'data')).filter((entry) => !dig(entry, 'parent'));
  return {
    models: entries.flatMap((entry) => {
      const id = asText(dig(entry, 'id'));
      return id === undefined ? [] : [{ id, contextLimit: asCount(dig(entry, 'max_model_len')) }];
    }),
    owner: asText(dig(entries[0], 'owned_by')),
    vocabulary: vocabularyIn(entries[0]),
  };
}

export function vocabularyOf(answer: unknown, model?: string): number | undefined {
  return vocabularyIn(asList(dig(answer, 'data')).find((entry) => dig(entry, 'id') === model));
}

export function isModelList(answer: unknown): boolean {
  return Boolean(dig(answer, 'data'));
}

export function isEmptyModelList(answer: unknown): boolean {
  const entries = dig(answer, 'data');
  return Array.isArray(entries) && entries.length === 0;
}
