// Finds where a message repeats some texts, in whole or in part, however it has quoted them.
//
// Both sides are cut down to their letters: escapes are undone, and ASCII spaces and punctuation are dropped, since
// those are what quoting changes. An echo is then a run of letters that the two have in common.

/** As JSON, Python, HTML and URLs write them. A text that was quoted twice has more backslashes. */
const ESCAPE =
  /\\{1,8}(?:u[\da-fA-F]{4}|U[\da-fA-F]{8}|[nrtbf])|(?:\\{1,8}x[\da-fA-F]{2}|%[\da-fA-F]{2}){1,4096}|&#?\w{2,8};/g;
const NOT_LETTERS = /[^a-zA-Z\d\u0080-\uffff]+/g;
const LETTER_OR_ESCAPE = new RegExp(`(${ESCAPE.source})|[a-zA-Z\\d\\u0080-\\uffff]`, 'g');
const QUOTE = /^\\*["'`]/;
const ELLIPSIS = /\.\.\.|…/;

/** Runs are found from pieces of this length, so every common run of seven letters is seen. */
const PIECE = 4;
/**
 * The least weight of a run that is taken for an echo. A long prompt shares short phrases with any message by chance,
 * so a short run needs another sign as well.
 */
const LEAST = { anywhere: 20, atAnEnd: 10, quoted: 8, whole: 4 };

export function sizeLabel(text: string): string {
  return `[${Buffer.byteLength(text)} bytes]`;
}

function unescaped(written: string): string {
  if (/^(\\+x|%)/.test(written)) {
    // Python writes both the bytes of UTF-8 and single characters this way.
    const bytes = Buffer.from(written.replace(/[\\x%]/g, ''), 'hex');
    return bytes.toString(String(bytes).includes('\ufffd') ? 'latin1' : 'utf8');
  }
  const [, hex, decimal] = /^(?:(?:\\+u|&#x)([\da-f]+)|&#(\d+))/i.exec(written) ?? [];
  const code = hex ? Number.parseInt(hex, 16) : Number(decimal);
  return code <= 0x10ffff ? String.fromCodePoint(code) : '';
}

function lettersOf(text: string): string {
  return text.replace(ESCAPE, unescaped).replace(NOT_LETTERS, '');
}

/** A digit, or a character of another script, is less likely than a Latin letter to match by chance. */
function weightOf(letters: string): number {
  return Buffer.byteLength(letters) + letters.replace(/\D/g, '').length;
}

/** A message as its letters, and which of them have been found to be echoes. */
class Message {
  private letters = '';
  /** Where each letter starts and ends in the text. */
  private readonly starts: number[] = [];
  private readonly ends: number[] = [];
  private readonly pieces = new Map<string, number[]>();
  private readonly echoed: Uint8Array;

  constructor(private readonly text: string) {
    for (const { 0: written, 1: escaped, index } of text.matchAll(LETTER_OR_ESCAPE)) {
      this.letters += escaped ? lettersOf(written) : written;
      while (this.starts.length < this.letters.length) {
        this.starts.push(index);
        this.ends.push(index + written.length);
      }
    }
    this.echoed = new Uint8Array(this.letters.length);
    for (let at = 0; at + PIECE <= this.letters.length; at++) {
      const piece = this.letters.slice(at, at + PIECE);
      const places = this.pieces.get(piece) ?? [];
      if (places.push(at) === 1) this.pieces.set(piece, places);
    }
  }

  markEchoesOf(source: string): void {
    if (source.length < PIECE) return this.markShort(source);
    for (let from = 0; from + PIECE <= source.length; from += PIECE) {
      const places = this.pieces.get(source.slice(from, from + PIECE));
      if (!places) continue;
      // Places that are marked are dropped, or a text that repeats itself would take quadratic time.
      let left = 0;
      for (const at of places) {
        if (!this.echoed[at] || !this.echoed[at + PIECE - 1]) this.markRun(source, from, at);
        if (!this.echoed[at] || !this.echoed[at + PIECE - 1]) places[left++] = at;
      }
      places.length = left;
    }
  }

  withSizes(): string {
    const { text, echoed, starts, ends } = this;
    let result = '';
    let done = 0;
    for (let first = echoed.indexOf(1); first >= 0; ) {
      let last = first;
      // Two echoes with a quote between them are of two texts, and what parts them is the message's own.
      while (echoed[last + 1] && !/",\s*"|',\s*'/.test(text.slice(ends[last], starts[last + 1]))) last++;
      const start = Math.max(done, starts[first] as number);
      // The mark that ends the text goes with it, so that a question and a statement leave the same message.
      const end = (ends[last] as number) + text.slice(ends[last]).search(/[^.?!]|$/);
      result += text.slice(done, start) + sizeLabel(text.slice(start, end));
      done = end;
      first = echoed.indexOf(1, last + 1);
    }
    return result + text.slice(done);
  }

  private markShort(source: string): void {
    if (weightOf(source) < LEAST.whole) return;
    for (let at = this.letters.indexOf(source); at >= 0; at = this.letters.indexOf(source, at + 1))
      this.markRun(source, 0, at);
  }

  /** Follows a match both ways, from `from` in the source and `at` in the message. */
  private markRun(source: string, from: number, at: number): void {
    const { letters } = this;
    const shift = from - at;
    let [start, end] = [at, at];
    while (start > 0 && letters[start - 1] === source[start - 1 + shift]) start--;
    while (end < letters.length && letters[end] === source[end + shift]) end++;
    if (this.isEcho(start, end, start + shift === 0, end + shift === source.length)) this.echoed.fill(1, start, end);
  }

  private isEcho(start: number, end: number, opens: boolean, closes: boolean): boolean {
    const { text, starts, ends } = this;
    const weight = weightOf(this.letters.slice(start, Math.min(end, start + LEAST.anywhere)));
    if (weight >= (opens || closes ? LEAST.atAnEnd : LEAST.anywhere)) return true;
    const [from, to] = [starts[start] as number, ends[end - 1] as number];
    const [before, after] = [text.slice(Math.max(0, from - 4), from), text.slice(to, to + 4)];
    if (opens && closes) return !/(?<!\\)[a-z\d]$/i.test(before) && !/^[a-z\d]/i.test(after);
    if ((opens && ELLIPSIS.test(after)) || (closes && ELLIPSIS.test(before))) return true;
    return weight >= LEAST.quoted && QUOTE.test(before.slice(-1)) && QUOTE.test(after);
  }
}

/** Makes a function that replaces whatever a message repeats of these texts by its size. */
export function echoRemover(texts: readonly string[]): (message: string) => string {
  const sources = [...new Set(texts)].map(lettersOf);
  return (text) => {
    const message = new Message(text);
    for (const source of sources) message.markEchoesOf(source);
    return message.withSizes();
  };
}
