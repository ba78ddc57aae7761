// A random-weight model that llama-server loads in a moment. It writes only the built-in words, and never stops by itself.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { keyOf, randomFrom, randomNormal } from '../../src/util/random';
import { WORDS } from '../../src/workload/words';

const WIDTH = 32;
const CONTEXT = 32_768;
const SPACE = 'Ġ';
const CONTROL_TOKENS = ['<|endoftext|>', '<|im_start|>', '<|im_end|>'];
const CHAT_TEMPLATE =
  "{% for message in messages %}{{ '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' }}{% endfor %}" +
  "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}";

/** Byte-level vocabularies spell the bytes that do not print with the letters from U+0100 up. */
function byteTokens() {
  let next = 0x100;
  const prints = (byte) => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  return Array.from({ length: 256 }, (_, byte) => String.fromCodePoint(prints(byte) ? byte : next++));
}

/** Merges that make one token of each word. A later merge ranks lower, so it cannot undo an earlier word. */
function mergesFor(words) {
  const ranks = new Map();
  for (const word of words) {
    const parts = [...word];
    while (parts.length > 1) {
      const pairs = parts.slice(1).map((right, at) => `${parts[at]} ${right}`);
      if (!pairs.some((pair) => ranks.has(pair))) ranks.set(pairs[0], ranks.size);
      const found = pairs.map((pair) => ranks.get(pair) ?? Number.POSITIVE_INFINITY);
      const at = found.indexOf(Math.min(...found));
      parts.splice(at, 2, parts[at] + parts[at + 1]);
    }
  }
  return [...ranks.keys()];
}

/** The tokenizer.json in which each of `words` is one token, with and without a space in front. */
export function tinyTokenizer(words = WORDS) {
  const merges = mergesFor(words.flatMap((word) => [SPACE + word, word]));
  const tokens = [...new Set([...byteTokens(), ...merges.map((merge) => merge.replace(' ', '')), ...CONTROL_TOKENS])];
  const vocab = Object.fromEntries(tokens.map((token, id) => [token, id]));
  const byteLevel = { type: 'ByteLevel', add_prefix_space: false, trim_offsets: false, use_regex: true };
  const flags = { single_word: false, lstrip: false, rstrip: false, normalized: false, special: true };
  return {
    version: '1.0',
    added_tokens: CONTROL_TOKENS.map((content) => ({ id: vocab[content], content, ...flags })),
    normalizer: null,
    pre_tokenizer: byteLevel,
    post_processor: null,
    decoder: byteLevel,
    model: { type: 'BPE', vocab, merges },
  };
}

const bytesOf = (array) => Buffer.from(array.buffer);
const u32 = (value) => bytesOf(Uint32Array.of(value));
const u64 = (value) => bytesOf(BigUint64Array.of(BigInt(value)));
const string = (text) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)]);
const padded = (bytes) => Buffer.concat([bytes], Math.ceil(bytes.length / 32) * 32);

/** GGUF's values: a type number, then the bytes. */
const value = {
  u32: (number) => [u32(4), u32(number)],
  f32: (number) => [u32(6), bytesOf(Float32Array.of(number))],
  bool: (flag) => [u32(7), Buffer.of(Number(flag))],
  string: (text) => [u32(8), string(text)],
  strings: (list) => [u32(9), u32(8), u64(list.length), ...list.map(string)],
  integers: (list) => [u32(9), u32(5), u64(list.length), bytesOf(Int32Array.from(list))],
};

function gguf(keys, tensors) {
  const parts = [Buffer.from('GGUF'), u32(3), u64(tensors.length), u64(Object.keys(keys).length)];
  for (const [name, encoded] of Object.entries(keys)) parts.push(string(name), ...encoded);
  const data = [];
  let offset = 0;
  for (const [name, shape, weightAt] of tensors) {
    parts.push(string(`${name}.weight`), u32(shape.length), ...shape.map(u64), u32(0), u64(offset));
    const length = shape.reduce((product, size) => product * size);
    data.push(padded(bytesOf(Float32Array.from({ length }, (_, at) => weightAt(at % WIDTH, Math.floor(at / WIDTH))))));
    offset += data.at(-1).length;
  }
  return Buffer.concat([padded(Buffer.concat(parts)), ...data]);
}

function tensorsFor(tokens) {
  const random = randomFrom(keyOf('tiny model'));
  const noise = (scale) => () => scale * randomNormal(random);
  const spoken = new Set(WORDS.map((word) => SPACE + word));
  // The first dimension is the same for every input, which lets the output layer rule out all but whole words.
  const embedding = (dimension) => (dimension === 0 ? 4 : randomNormal(random));
  const output = (dimension, id) => (dimension > 0 ? noise(0.2)() : spoken.has(tokens[id]) ? 0 : -100);
  const matrices = ['attn_q', 'attn_k', 'attn_v', 'attn_output', 'ffn_gate', 'ffn_up', 'ffn_down'];
  return [
    ['token_embd', [WIDTH, tokens.length], embedding],
    ['output', [WIDTH, tokens.length], output],
    ...['output_norm', 'blk.0.attn_norm', 'blk.0.ffn_norm'].map((name) => [name, [WIDTH], () => 1]),
    ...matrices.map((name) => [`blk.0.${name}`, [WIDTH, WIDTH], noise(0.05)]),
  ];
}

export function writeTinyModel(directory: string) {
  const tokenizer = tinyTokenizer();
  const { vocab, merges } = tokenizer.model;
  const tokens = Object.keys(vocab).sort((a, b) => vocab[a] - vocab[b]);
  const keys = {
    'general.architecture': value.string('llama'),
    'llama.context_length': value.u32(CONTEXT),
    'llama.embedding_length': value.u32(WIDTH),
    'llama.feed_forward_length': value.u32(WIDTH),
    'llama.block_count': value.u32(1),
    'llama.attention.head_count': value.u32(1),
    'llama.attention.layer_norm_rms_epsilon': value.f32(1e-5),
    'tokenizer.ggml.model': value.string('gpt2'),
    'tokenizer.ggml.pre': value.string('gpt-2'),
    'tokenizer.ggml.tokens': value.strings(tokens),
    'tokenizer.ggml.token_type': value.integers(tokens.map((token) => (CONTROL_TOKENS.includes(token) ? 3 : 1))),
    'tokenizer.ggml.merges': value.strings(merges),
    'tokenizer.ggml.bos_token_id': value.u32(vocab['<|endoftext|>']),
    'tokenizer.ggml.eos_token_id': value.u32(vocab['<|im_end|>']),
    'tokenizer.ggml.add_bos_token': value.bool(false),
    'tokenizer.chat_template': value.string(CHAT_TEMPLATE),
  };
  const paths = { modelPath: join(directory, 'tiny.gguf'), tokenizerPath: join(directory, 'tokenizer.json') };
  writeFileSync(paths.modelPath, gguf(keys, tensorsFor(tokens)));
  writeFileSync(paths.tokenizerPath, JSON.stringify(tokenizer));
  return paths;
}
