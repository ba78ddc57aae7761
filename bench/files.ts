// Large invented files for the benchmark. The same arguments give the same bytes.
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { keyOf, randomBelow, randomFrom, randomNormal } from '../src/util/random';

const WORDS = 'the of a river and to in light is that stone for it with garden as on "quoted" café 東京 line\n'.split(
  ' ',
);

function* burstGptText(rows: number): Generator<string> {
  const random = randomFrom(keyOf('burstgpt'));
  const length = (median: number): number => Math.ceil(median * Math.exp(randomNormal(random)));
  let text = 'Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n';
  let seconds = 0;
  for (let row = 1; row <= rows; row++) {
    seconds += randomBelow(random, 8);
    const input = length(400);
    const output = random() < 0.02 ? 0 : length(100);
    const model = random() < 0.8 ? 'ChatGPT' : 'GPT-4';
    text += `${seconds},${model},${input},${output},${input + output},${random() < 0.9 ? 'API' : 'Conversation'} log\n`;
    if (row % 2000 === 0) {
      yield text;
      text = '';
    }
  }
  yield text;
}

function* shareGptText(bytes: number): Generator<string> {
  const random = randomFrom(keyOf('sharegpt'));
  const prose = Array.from({ length: 100_000 }, () => WORDS[randomBelow(random, WORDS.length)]).join(' ');
  const passage = (longest: number): string => {
    const from = randomBelow(random, prose.length - longest);
    return prose.slice(from, from + 20 + randomBelow(random, longest));
  };
  yield '[\n';
  for (let written = 0, number = 0; written < bytes; number++) {
    const conversations = Array.from({ length: 1 + randomBelow(random, 7) }).flatMap(() => [
      { from: 'human', value: passage(700) },
      { from: 'gpt', value: passage(2800) },
    ]);
    // Real dumps hold conversations that open with an answer.
    if (random() < 0.05) conversations.shift();
    const text = `${number > 0 ? ',\n' : ''}${JSON.stringify({ id: `c${number}`, conversations }, null, 2)}`;
    written += Buffer.byteLength(text);
    yield text;
  }
  yield '\n]\n';
}

export function writeBurstGpt(path: string, rows: number): Promise<void> {
  return pipeline(burstGptText(rows), createWriteStream(path));
}

/** Ends with the conversation that reaches `bytes`. */
export function writeShareGpt(path: string, bytes: number): Promise<void> {
  return pipeline(shareGptText(bytes), createWriteStream(path, { highWaterMark: 1 << 20 }));
}
