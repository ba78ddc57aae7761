/**
 * Decodes UTF-8 text, whole or in pieces. Gives undefined for bytes that are not such text. A NUL is valid UTF-8, but
 * it is what UTF-16 and binary files hold, so it is refused too.
 */
export class Utf8Decoder {
  private readonly decoder = new TextDecoder('utf-8', { fatal: true });

  /** With `more`, the piece may end inside a character. */
  decode(bytes: Buffer, { more }: { more: boolean }): string | undefined {
    if (bytes.includes(0)) return undefined;
    try {
      return this.decoder.decode(bytes, { stream: more });
    } catch {
      return undefined;
    }
  }
}

/** How many lines end before the first fault in bytes that were refused. */
export function linesBeforeFault(bytes: Buffer, { isFirstPiece = false } = {}): number {
  // Bytes that finish a character of the piece before are not the fault.
  const text = isFirstPiece ? String(bytes) : String(bytes).replace(/^\ufffd{1,3}(?=[^\ufffd\0]{2})/, '');
  return text.slice(0, Math.max(0, text.search(/[\ufffd\0]/))).split('\n').length - 1;
}
