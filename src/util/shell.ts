import { UNPRINTABLE } from './printable';

/** One word for a POSIX shell. */
export function shellWord(word: string): string {
  return /^[\w./=:@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** As `shellWord`, but safe to print: bytes that a terminal would act on are left for `printf` to make. */
export function printableShellWord(word: string, encoding: 'utf8' | 'latin1' = 'utf8'): string {
  const unsafe = encoding === 'utf8' ? UNPRINTABLE : /[^\x20-\x7e]+/g;
  return shellWord(word).replace(unsafe, (run) => {
    const octal = [...Buffer.from(run, encoding)].map((byte) => `\\${byte.toString(8).padStart(3, '0')}`);
    return `'"$(printf '${octal.join('')}')"'`;
  });
}
