const BLOCK = 256;

/** Full blocks shrink where nothing is lost by it: a million requests must fit in little memory. */
type Block = { value: number } | { thousandths: Int32Array } | { values: Float64Array };

function shrink(values: number[]): Block {
  const [value = 0] = values;
  if (values.every((other) => other === value)) return { value };
  const thousandths = new Int32Array(values.length);
  for (let index = 0; index < values.length; index++) {
    thousandths[index] = Math.round((values[index] as number) * 1000);
    if ((thousandths[index] as number) / 1000 !== values[index]) return { values: Float64Array.from(values) };
  }
  return { thousandths };
}

/** Every value, kept exactly. */
export class Samples {
  private readonly blocks: Block[] = [];
  private recent: number[] = [];

  get length(): number {
    return this.blocks.length * BLOCK + this.recent.length;
  }

  add(value: number): void {
    if (this.recent.push(value) < BLOCK) return;
    this.blocks.push(shrink(this.recent));
    this.recent = [];
  }

  copyTo(target: Float64Array, start: number): number {
    let at = start;
    for (const block of this.blocks) {
      if ('value' in block) target.fill(block.value, at, at + BLOCK);
      else if ('values' in block) target.set(block.values, at);
      else for (let index = 0; index < BLOCK; index++) target[at + index] = (block.thousandths[index] as number) / 1000;
      at += BLOCK;
    }
    target.set(this.recent, at);
    return at + this.recent.length;
  }
}

/** Lends one array again and again: left to the collector, a dozen large ones would pile up. */
export class Sorter {
  private space = new Float64Array(0);

  /** Valid until the next call. `extra` values are sorted in with the rest. */
  sort(parts: readonly Samples[], extra: readonly number[] = []): Float64Array {
    const length = parts.reduce((sum, part) => sum + part.length, extra.length);
    if (length > this.space.length) this.space = new Float64Array(length);
    const values = this.space.subarray(0, length);
    values.set(
      extra,
      parts.reduce((at, part) => part.copyTo(values, at), 0),
    );
    return values.sort();
  }
}
