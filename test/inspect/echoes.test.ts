import { expect, test } from 'vitest';
import { echoRemover } from '../../src/util/echoes';

const TEXT = 'Dear Zoë,\nit\'s "urgent": <b>send</b> the 病历 of Mr O\'Hara to C:\\new\\tab 😀 by Friday?';
const ascii = (text) => text.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
const inJson = (text) => JSON.stringify(text).slice(1, -1);

test.for(
  Object.entries({
    plain: TEXT,
    JSON: inJson(TEXT),
    'JSON in ASCII': ascii(inJson(TEXT)),
    'JSON in JSON': inJson(ascii(inJson(TEXT))),
    'repr()': String.raw`Dear Zoë,\nit\'s "urgent": <b>send</b> the 病历 of Mr O\'Hara to C:\\new\\tab 😀 by Friday?`,
    'ascii()': String.raw`Dear Zo\xeb,\nit\'s "urgent": <b>send</b> the \u75c5\u5386 of Mr O\'Hara to C:\\new\\tab \U0001f600 by Friday?`,
    bytes: String.raw`Dear Zo\xc3\xab,\nit\'s "urgent": <b>send</b> the \xe7\x97\x85\xe5\x8e\x86 of Mr O\'Hara to C:\\new\\tab \xf0\x9f\x98\x80 by Friday?`,
    HTML: 'Dear Zo&#235;,\nit&#x27;s &quot;urgent&quot;: &lt;b&gt;send&lt;/b&gt; the 病历 of Mr O&#39;Hara to C:\\new\\tab 😀 by Friday?',
    'its start': 'Dear Zoë,\\nit',
    'its middle': "the 病历 of Mr O\\'Hara to C",
  }),
)('an echo is replaced by its size: %s', ([, echo]) => {
  expect(echoRemover([TEXT])(`bad input: (${echo}) was refused`)).toBe(
    `bad input: ([${Buffer.byteLength(echo)} bytes]) was refused`,
  );
});

test.for([
  [
    'both ends',
    'Please summarise the merger with Initech',
    "value='Pleas...Initech', type",
    "value='[15 bytes]', type",
  ],
  ['a short text', 'hi Bob', 'cannot read hi Bob today', 'cannot read [6 bytes] today'],
  ['a name', '王小明', '不能处理 "王小明"', '不能处理 "[9 bytes]"'],
  ['a quoted word', 'what does Initrode pay its staff', "flagged: 'Initrode'", "flagged: '[8 bytes]'"],
  ['a number', 'my card is 4111 1111 1111 1111, thanks', 'saw 4111 1111 1111 1111 here', 'saw [19 bytes] here'],
])('%s', ([, text, message, expected]) => {
  expect(echoRemover([text])(message)).toBe(expected);
});

test('words that a prompt shares with a message by chance are left', () => {
  const message = '{"error":{"message":"Please reduce the length of the messages.","type":"invalid_request"}}';
  const texts = ['Please read this message and tell the length of the river, or its type.', 'mess', '?'];
  expect(echoRemover(texts)(message)).toBe(message);
});

test('a long text that repeats itself is found whole', () => {
  expect(echoRemover(['ab '.repeat(200_000)])(`got '${'ab '.repeat(20_000)}ab'`)).toBe("got '[60002 bytes]'");
});
