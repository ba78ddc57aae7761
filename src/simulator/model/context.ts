import { keyOf } from '../../util/random';
import { replyToken } from './tokens';

/** A sequence of tokens, kept as a running hash and that hash's value at the end of each full page. */
export class TokenContext {
  length = 0;
  pages: number[] = [];
  private content = 1;
  /** A second hash, seeded by the namespace: it separates caches without changing replies. */
  private scoped: number;

  constructor(
    private readonly pageSize: number,
    ...namespace: string[]
  ) {
    this.scoped = keyOf(...namespace)[0];
  }

  append(tokens: ArrayLike<number>): this {
    let { content, scoped } = this;
    let room = this.pageSize - (this.length % this.pageSize);
    for (let i = 0; i < tokens.length; i++) {
      const token = tokens[i] as number;
      content = Math.imul(content ^ token, 0x9e3779b1);
      content ^= content >>> 15;
      scoped = Math.imul(scoped + token, 0x85ebca6b);
      scoped ^= scoped >>> 13;
      if (--room > 0) continue;
      this.pages.push((content >>> 11) * 2 ** 32 + (scoped >>> 0));
      room = this.pageSize;
    }
    this.content = content;
    this.scoped = scoped;
    this.length += tokens.length;
    return this;
  }

  /** Adds the token that follows from everything so far, and returns it. */
  generate(): number {
    const token = replyToken(this.content + Math.imul(this.length, 0x9e3779b1));
    this.append([token]);
    return token;
  }

  copy(): TokenContext {
    return Object.assign(new TokenContext(this.pageSize), this, { pages: [...this.pages] });
  }
}
