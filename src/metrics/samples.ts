const FEWEST_SLOTS = 16;
const GROWTH = 1.5;

const inThousandths = (value: number): boolean => (Math.round(value * 1000) | 0) / 1000 === value;

/** Every value, kept exactly and in the least room that allows it: a million requests must fit in little memory. */
export class Samples {
  length = 0;
  private first = 0;
  /** None while all values are the same, and whole thousandths while they fit. */
  private slots?: Int32Array | Float64Array;

  add(value: number): void {
    if (this.length === 0) this.first = value;
    if (this.slots || value !== this.first) {
      const wide = this.slots instanceof Float64Array || !inThousandths(value) || !inThousandths(this.first);
      this.roomFor(wide)[this.length] = wide ? value : Math.round(value * 1000);
    }
    this.length++;
  }

  copyTo(target: Float64Array, start: number): number {
    const { slots, length } = this;
    if (!slots) target.fill(this.first, start, start + length);
    else if (slots instanceof Float64Array) target.set(slots.subarray(0, length), start);
    else for (let index = 0; index < length; index++) target[start + index] = (slots[index] as number) / 1000;
    return start + length;
  }

  private roomFor(wide: boolean): Int32Array | Float64Array {
    const { slots, length } = this;
    if (slots && length < slots.length && wide === slots instanceof Float64Array) return slots;
    const grown = new (wide ? Float64Array : Int32Array)(Math.max(FEWEST_SLOTS, Math.ceil(length * GROWTH)));
    if (grown instanceof Float64Array) this.copyTo(grown, 0);
    else if (slots) grown.set(slots);
    else grown.fill(Math.round(this.first * 1000));
    this.slots = grown;
    return grown;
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
