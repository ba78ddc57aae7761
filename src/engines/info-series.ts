import type { EngineClient, EngineSettings } from './engine';

// Some engines tell their settings only in Prometheus series, such as `config_info{block_size="16"} 1`.

/** Settings are not worth a long wait, and a gateway may leave this route unanswered. */
const TIMEOUT_MS = 2000;
const LABEL = /[{,] ?(\w+)="([\w.+-]{1,40})"/g;
const PYTHON_WORDS = new Map([
  ['True', true],
  ['False', false],
  ['None', null],
]);

/** The lines of a Prometheus route. There are none if it does not answer soon. */
export async function seriesLines(client: EngineClient, route: string): Promise<string[]> {
  const result = await client.follow(route, { timeoutMs: TIMEOUT_MS });
  return 'status' in result && result.status === 200 ? result.text.split('\n') : [];
}

function settingOf(text: string): EngineSettings[string] {
  const word = PYTHON_WORDS.get(text);
  if (word !== undefined) return word;
  return /^\d+(\.\d+)?$/.test(text) ? Number(text) : text;
}

/** The named labels of a series' first sample. Only a number or one short word is kept, so no path or URL is. */
export function infoLabels(lines: readonly string[], series: string, kept: readonly string[]): EngineSettings {
  const line = lines.find((each) => each.startsWith(`${series}{`)) ?? '';
  const labels = [...line.matchAll(LABEL)].filter(([, key]) => kept.includes(key as string));
  return Object.fromEntries(labels.map(([, key, text]) => [key, settingOf(text as string)]));
}

/** The value of a series that has exactly one sample. */
export function soleValue(lines: readonly string[], series: string): number | undefined {
  const [line, other] = lines.filter((each) => each.startsWith(`${series}{`));
  const text = other === undefined ? line?.match(/\} (\d{1,15})\s*$/)?.[1] : undefined;
  return text === undefined ? undefined : Number(text);
}
