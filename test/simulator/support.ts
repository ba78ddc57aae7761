import { createParser } from 'eventsource-parser';
import { onTestFinished } from 'vitest';
import type { SimulatorSettings } from '../../src/core/simulation';
import { startSimulator } from '../../src/simulator/server';

const INSTANT: SimulatorSettings = { ttft: '0ms', itl: '0ms', prefill_speed: 'unlimited', load_time: '0ms' };

export function client(url: string) {
  const post = (path: string, body: unknown = {}, init: RequestInit = {}) =>
    fetch(url + path, { method: 'POST', body: JSON.stringify(body), ...init });
  const get = (path: string) => fetch(url + path);
  return {
    url,
    post,
    get,
    json: async (path: string, body?: unknown) => (await (body ? post(path, body) : get(path))).json(),
    /** The events of a stream, which must end with the end marker. */
    async events(path: string, body: object) {
      const data = [];
      const text = await (await post(path, { ...body, stream: true })).text();
      createParser({ onEvent: (event) => data.push(event.data) }).feed(text);
      if (data.pop() !== '[DONE]') throw new Error(`No end marker in: ${text}`);
      return data.map((each) => JSON.parse(each));
    },
    async lines(path: string, body: object) {
      const text = await (await post(path, body)).text();
      return text
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line));
    },
    /** The sum of a series over its labels. */
    async metric(name: string, path = '/metrics') {
      const lines = (await (await get(path)).text()).split('\n').filter((line) => line.split(/[{ ]/)[0] === name);
      return lines.length === 0 ? null : lines.reduce((sum, line) => sum + Number(line.split(' ').pop()), 0);
    },
    /** Takes a place in an engine whose `itl` is long, until the returned function hangs up. */
    async occupy(body: object = {}) {
      const abort = new AbortController();
      const response = await post('/generate', { text: 'hold on', stream: true, ...body }, { signal: abort.signal });
      return Object.assign(() => abort.abort(), { response });
    },
  };
}

export async function simulate(settings: SimulatorSettings = {}, layout = {}) {
  const simulator = await startSimulator({ ...INSTANT, ...settings }, { host: '127.0.0.1', port: 0, ...layout });
  onTestFinished(simulator.close);
  return { ...client(simulator.urls[0]), nodes: simulator.urls.map(client), backends: simulator.backends.map(client) };
}

export const words = (count: number, tag = 'w') => Array.from({ length: count }, (_, i) => ` ${tag}${i}`).join('');
export const ids = (count: number, from = 0) => Array.from({ length: count }, (_, i) => from + i);
export const user = (content: unknown) => ({ role: 'user', content });
