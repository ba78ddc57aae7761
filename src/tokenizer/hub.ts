import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { getHFHubCachePath, getRepoFolderName, HUB_URL } from '@huggingface/hub';
import { EnvHttpProxyAgent, interceptors, request } from 'undici';
import { messageOf } from '../util/errors';

export const TOKENIZER_FILE = 'tokenizer.json';

const SILENCE_MS = 30_000;
const NO_ACCESS = 'check the name, and for a gated or private model set HF_TOKEN';
const ADVICE: Record<number, string> = {
  401: NO_ACCESS,
  403: NO_ACCESS,
  404: `check the name, and that the model has a ${TOKENIZER_FILE}`,
};

export function isHubId(reference: string): boolean {
  return /^(\w[\w.-]*\/)?\w[\w.-]*$/.test(reference) && !reference.endsWith('.json');
}

/** The library tells only where the shared cache is, and `HF_HUB_CACHE` can move that out of this folder. */
function home(): string {
  return process.env.HF_HOME || join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'huggingface');
}

function folderName(id: string): string {
  return getRepoFolderName({ type: 'model', name: id });
}

// Apart from Hugging Face's own cache, where a snapshot without weights would break the model for its other users.
function ownCopy(id: string): string {
  return join(home(), 'runner', folderName(id), TOKENIZER_FILE);
}

/** The copy that Hugging Face's tools keep, which a server on this machine uses too, or else our own. */
export async function cachedPath(id: string): Promise<string | undefined> {
  const folder = join(getHFHubCachePath(), folderName(id));
  const commit = await readFile(join(folder, 'refs', 'main'), 'utf8').catch(() => '');
  return [join(folder, 'snapshots', commit.trim(), TOKENIZER_FILE), ownCopy(id)].find(existsSync);
}

export async function keepInCache(id: string, bytes: Uint8Array): Promise<void> {
  const path = ownCopy(id);
  const partial = `${path}.${crypto.randomUUID()}`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(partial, bytes);
  await rename(partial, path);
}

/**
 * One request, in place of the library's downloads. Those refuse a mirror's token unless it starts with `hf_`, and the
 * one that caches asks the Hub every time, prints to stdout, and leaves no `refs/main` to find the file by offline.
 */
export async function download(id: string): Promise<Uint8Array> {
  const { HF_HUB_OFFLINE = '', HF_ENDPOINT, HF_TOKEN } = process.env;
  if (/^(1|on|yes|true)$/i.test(HF_HUB_OFFLINE)) throw new Error('it is not in the cache, and HF_HUB_OFFLINE is set');
  const endpoint = (HF_ENDPOINT || HUB_URL).replace(/\/+$/, '');
  if (!/^https?:/i.test(endpoint) || !URL.canParse(endpoint)) throw new Error('HF_ENDPOINT is not an http(s) URL');
  const url = new URL(`${endpoint}/${id}/resolve/main/${TOKENIZER_FILE}`);
  const token = HF_TOKEN?.trim();
  const agent = new EnvHttpProxyAgent({ headersTimeout: SILENCE_MS, bodyTimeout: SILENCE_MS });
  try {
    const { statusCode, body } = await request(url, {
      // The interceptor drops the token when a redirect leaves the origin.
      dispatcher: agent.compose(interceptors.redirect({ maxRedirections: 10 })),
      headers: token ? { authorization: `Bearer ${token}` } : {},
    });
    if (statusCode === 200) return await body.bytes();
    await body.dump();
    throw new Error(`HTTP ${statusCode}; ${ADVICE[statusCode] ?? 'try again later'}`);
  } catch (error) {
    throw new Error(`the download from ${url.host} failed: ${messageOf(error)}`);
  } finally {
    await agent.destroy();
  }
}
