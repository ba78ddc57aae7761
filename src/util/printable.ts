/** Control characters, and those that break a line or turn its direction. */
export const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]+/gu;

/** Users' and servers' text on one line, with nothing that a terminal would act on. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, ' ');
}

/** As `printable`, but each such character is spelt out as JSON would spell it, so that none is lost. */
export function escaped(text: string): string {
  const spelt = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replace(UNPRINTABLE, (run) => [...run].map(spelt).join(''));
}
