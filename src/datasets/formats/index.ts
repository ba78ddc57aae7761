import { azure } from './azure';
import { bailian } from './bailian';
import { burstgpt } from './burstgpt';
import type { Format } from './format';
import { mooncake } from './mooncake';
import { openaiBatch } from './openai-batch';
import { rows } from './rows';
import { sharegpt } from './sharegpt';

/** A file is in the first of these whose required columns it has. */
export const FORMATS: ReadonlyMap<string, Format> = new Map([
  ['bailian', bailian],
  ['mooncake', mooncake],
  ['azure', azure],
  ['burstgpt', burstgpt],
  ['sharegpt', sharegpt],
  ['openai-batch', openaiBatch],
  ['rows', rows],
]);
