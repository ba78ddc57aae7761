import { type Attachment, type Content, joinContent, textContent } from '../core/content';
import type { JsonObject } from '../core/record';
import type { RowContent, RowSession, RowTurn } from '../core/rows';
import { draw, drawCount, exactly } from '../core/spread';
import { withTag } from '../protocols/recorded';
import { deriveKey, keyText, type Random, type RandomKey, randomFrom } from '../util/random';
import { generate } from './generate';
import { pickImages } from './images';
import type { PreparedWorkload } from './prepared-workload';
import type { TurnScript } from './script';

const TAG_TOKENS = 12;
const QUERY_TOKENS = 16;
/** About this much of a chat template follows the prompt. The rest leads every prompt, so a cache may serve it. */
const TEMPLATE_TAIL_TOKENS = 16;
const SPACE = textContent(' ', 0);

/** What is settled for a whole session. */
export interface TurnOptions {
  prepared: PreparedWorkload;
  ordinal: number;
  /** For lengths and times; for this session's text; and for the blocks that a trial's sessions share. */
  scriptKey: RandomKey;
  textKey: RandomKey;
  blocksKey: RandomKey;
  prefix?: Content;
  /** What it takes from a list of prompts or a file, for each input of a batch. Empty for generated text. */
  taken: { prompt?: Content; row?: RowSession; repeated: boolean }[];
}

function tagOf(key: RandomKey): string {
  return `[${keyText(key).slice(0, 12)}] `;
}

function blocks(
  { prepared, blocksKey }: TurnOptions,
  content: RowContent & { kind: 'blocks' },
  tokens: number,
  opens: boolean,
): Content {
  const parts: Content[] = [];
  for (let index = 0, left = tokens; left > 0; index++, left -= content.blockTokens) {
    const key = deriveKey(blocksKey, content.ids[index] ?? -1);
    parts.push(generate(prepared.pool, key, Math.min(left, content.blockTokens), opens && index === 0));
  }
  return joinContent(parts);
}

/** A whole prompt of `tokens`, of which the server's template is to supply some. At least one token is ours. */
function besideTemplate(
  { templateTokens = 0 }: PreparedWorkload,
  tokens: number,
  make: (tokens: number) => Content,
): Content {
  if (templateTokens === 0) return make(tokens);
  const content = make(Math.max(1, tokens - templateTokens));
  return { ...content, tokens: content.tokens + templateTokens };
}

/** One input of a turn, without the prefix. */
function inputOf(setting: TurnOptions, turn: number, item: number, random: Random, opens: boolean): Content {
  const { prepared } = setting;
  const { workload, pool } = prepared;
  const key = deriveKey(setting.textKey, turn, item);
  const generated = (tokens: number): Content => generate(pool, key, tokens, opens);
  const usersText = (text: Content): Content =>
    joinContent([
      ...(opens ? [] : [SPACE]),
      ...(workload.unique && turn === 0 ? [textContent(tagOf(key), TAG_TOKENS)] : []),
      text,
    ]);

  const { prompt, row } = setting.taken[item] ?? {};
  const recorded = row?.turns[turn];
  if (recorded?.content.kind === 'text') return usersText(textContent(recorded.content.text, recorded.input));
  if (recorded) {
    const { content, input } = recorded;
    return besideTemplate(
      prepared,
      input,
      content.kind === 'blocks' ? (tokens) => blocks(setting, content, tokens, opens) : generated,
    );
  }
  if (prompt && turn === 0) return usersText(prompt);
  const first =
    workload.source.kind === 'generated' ? workload.source.input : exactly(prompt?.tokens ?? row?.turns[0]?.input ?? 1);
  if (turn === 0) return besideTemplate(prepared, drawCount(first, random), generated);
  return generated(drawCount(workload.followup ?? first, random));
}

function imagesOf({ prepared, textKey, ordinal }: TurnOptions): Attachment[] | undefined {
  const { images, workload } = prepared;
  return images && workload.images && pickImages(images, workload.images.count, ordinal, textKey);
}

function asWritten({ prepared, textKey }: TurnOptions, row?: RowTurn): TurnScript['recorded'] {
  if (row?.content.kind !== 'body' && row?.content.kind !== 'messages') return undefined;
  const written = row.content.kind === 'body' ? row.content.body : { messages: row.content.messages };
  const sent = prepared.workload.unique ? withTag(written, tagOf(textKey)) : written;
  return row.content.kind === 'body'
    ? { body: sent, tokens: row.input }
    : { messages: sent.messages as JsonObject[], tokens: row.input };
}

/** `flat`: the protocol has no messages, so whatever comes after other text is joined to it. */
export function turnOf(
  setting: TurnOptions,
  turn: number,
  { flat, query }: { flat: boolean; query: boolean },
): TurnScript {
  const { prepared, taken } = setting;
  const { workload } = prepared;
  const random = randomFrom(deriveKey(setting.scriptKey, turn));
  const row = taken[0]?.row?.turns[turn];
  const standalone = row !== undefined && row.content.kind !== 'text';
  const recorded = asWritten(setting, row);
  const prefix = turn === 0 || standalone ? setting.prefix : undefined;
  const follows = flat && ((turn > 0 && !standalone) || prepared.system !== undefined);

  const inputs: Content[] = [];
  for (let item = 0; !recorded && item < (taken.length || workload.batch); item++) {
    const input = inputOf(setting, turn, item, random, !prefix && !follows);
    inputs.push(prefix ? joinContent([prefix, input]) : input);
  }
  const kind = row?.content.kind ?? (taken.length > 0 ? 'text' : 'length');
  const usersText = kind !== 'length' && kind !== 'blocks';
  const repeated = taken.some((item) => item.repeated) || row?.repeated === true;
  const templateHead = Math.max(0, (prepared.templateTokens ?? 0) - TEMPLATE_TAIL_TOKENS);
  const reusable =
    row?.content.kind === 'blocks'
      ? Math.min(row.content.reusable + templateHead, Math.max(row.input, templateHead))
      : templateHead;
  const drawnOutput = drawCount(workload.output, random);
  const thinkMs = draw(workload.think, random);
  const cancels = workload.cancel && random() < workload.cancel.share;
  return {
    id: row?.id,
    inputs,
    query: query ? generate(prepared.pool, deriveKey(setting.textKey, 'query'), QUERY_TOKENS, true) : undefined,
    images: turn === 0 ? imagesOf(setting) : undefined,
    recorded,
    standalone,
    output: Math.min(row?.output ?? drawnOutput, workload.maxOutput),
    thinkMs: turn === 0 ? 0 : thinkMs,
    atMs: row?.at,
    cancelAfterMs: cancels && workload.cancel ? draw(workload.cancel.afterMs, random) : undefined,
    shared:
      usersText && !workload.unique ? undefined : (prepared.system?.tokens ?? 0) + (prefix?.tokens ?? 0) + reusable,
    guessed: usersText && (!prepared.counted || workload.unique || recorded !== undefined),
    repeated: repeated && usersText && !workload.unique && turn === 0,
  };
}
