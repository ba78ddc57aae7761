import { readFileSync, statSync } from 'node:fs';
import { InputError, messageOf } from '../util/errors';

export function readInput(path: string, mostBytes = Infinity): Buffer {
  const refusal = (message: string): InputError => new InputError({ file: path, message });
  const tooLarge = (): InputError => refusal(`the file is over the limit of ${mostBytes / 2 ** 20} MiB`);
  try {
    const stats = statSync(path);
    if (!stats.isFile() && !stats.isFIFO()) throw refusal('this is not a file');
    if (stats.size > mostBytes) throw tooLarge();
    const bytes = readFileSync(path);
    // A pipe tells no size beforehand.
    if (bytes.length > mostBytes) throw tooLarge();
    return bytes;
  } catch (error) {
    if (error instanceof InputError) throw error;
    const missing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    throw refusal(missing ? 'no such file' : `cannot be read: ${messageOf(error)}`);
  }
}
