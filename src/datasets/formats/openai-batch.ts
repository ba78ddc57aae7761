import { readCount } from '../numbers';
import { quote, RowError } from '../problems';
import { isObject } from '../row';
import type { Format } from './format';

const OUTPUT_KEYS = ['max_completion_tokens', 'max_tokens', 'max_output_tokens'];

export const openaiBatch: Format = {
  columns: { id: ['custom_id'], body: ['body'], url: ['url'] },
  required: ['id', 'body'],
  read(row) {
    const body = row.structure('body');
    if (!isObject(body)) throw new RowError(`"body" must be an object, not ${quote(body)}`);
    const url = row.label('url');
    // A file must not be able to send a plan's traffic, and its key, to another host.
    if (url !== undefined && !/^\/(?!\/)[!-[\]-~]*$/.test(url)) {
      throw new RowError(`"url" must be a route such as /v1/chat/completions, not ${quote(url)}`);
    }
    const key = OUTPUT_KEYS.find((name) => (body[name] ?? null) !== null);
    const output = key === undefined ? undefined : readCount(body[key] ?? null, key);
    return { turns: [{ content: { kind: 'body', body, url }, output }] };
  },
};
