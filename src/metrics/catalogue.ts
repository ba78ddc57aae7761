import type { Selection } from '../core/check';
import { SELECTION_KEYS } from '../core/check';

export type Dimension = keyof Selection;

/** Things listed under each of their keys, so that a selection costs what it picks and not what there is. */
export class Catalogue<Item extends { keys: Selection }> {
  private readonly lists = new Map(SELECTION_KEYS.map((dimension) => [dimension, new Map<string | number, Item[]>()]));

  constructor(private readonly items: readonly Item[]) {
    for (const [dimension, lists] of this.lists) {
      for (const item of items) {
        const value = item.keys[dimension];
        if (value !== undefined && !lists.get(value)?.push(item)) lists.set(value, [item]);
      }
    }
  }

  /** In the order that they were first seen. */
  values(dimension: Dimension): Iterable<string | number> {
    return this.lists.get(dimension)?.keys() ?? [];
  }

  pick(selection: Selection): readonly Item[] {
    const named = SELECTION_KEYS.filter((dimension) => selection[dimension] !== undefined);
    const [shortest = this.items] = named
      .map((dimension) => this.lists.get(dimension)?.get(selection[dimension] as string | number) ?? [])
      .sort((a, b) => a.length - b.length);
    if (named.length < 2) return shortest;
    return shortest.filter((item) => named.every((dimension) => item.keys[dimension] === selection[dimension]));
  }
}
