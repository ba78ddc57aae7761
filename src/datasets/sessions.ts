import type { FileSpec } from '../core/rows';
import { indices } from './column';
import type { Scan } from './scan';
import type { TurnTable } from './turn-table';

/** The turns by time, and in file order where times are equal or absent. */
export function orderByTime(turns: TurnTable, { times }: Scan): Uint32Array {
  const order = indices(turns.length);
  if (!times) return order;
  const timeOf = (turn: number): number => times[turns.row.get(turn)] as number;
  const isSorted = order.every((turn) => turn === 0 || timeOf(turn - 1) <= timeOf(turn));
  return isSorted ? order : order.sort((a, b) => timeOf(a) - timeOf(b) || a - b);
}

/** For each turn, a number below `turns.length` that the turns of its conversation share. */
export function findConversations(order: Uint32Array, turns: TurnTable, { labels, parents }: Scan): Uint32Array {
  const conversationOf = new Uint32Array(turns.length);
  const open = new Map<number, number>();
  let previous = -1;
  for (const turn of order) {
    const row = turns.row.get(turn);
    const label = labels[row] as number;
    const follows = parents ? (parents[row] as number) : label;
    const isSameRow = previous >= 0 && turns.row.get(previous) === row;
    const conversation = isSameRow ? (conversationOf[previous] as number) : (open.get(follows) ?? turn);
    // A parent is continued once: its second child starts a conversation of its own.
    if (parents) open.delete(follows);
    if (label !== 0) open.set(label, conversation);
    conversationOf[turn] = conversation;
    previous = turn;
  }
  return conversationOf;
}

/** The turns of the rows that `rows` asks for, and how many rows there were to take from. */
export function takeRows(order: Uint32Array, turns: TurnTable, rows: FileSpec['rows']): [Uint32Array, number] {
  const { from = 0, count = Number.POSITIVE_INFINITY } = rows ?? {};
  let seen = 0;
  let [start, end] = [order.length, order.length];
  let previous = -1;
  order.forEach((turn, place) => {
    if (turns.row.get(turn) === previous) return;
    previous = turns.row.get(turn);
    if (seen === from) start = place;
    if (seen === from + count) end = place;
    seen++;
  });
  return [order.subarray(start, end), seen];
}

/** Sessions as linked lists, since an array for each would take most of the memory. */
export class SessionList {
  /** Each session's first turn. */
  readonly firsts: Uint32Array;
  private readonly next: Int32Array;

  constructor(order: Uint32Array, conversationOf: Uint32Array) {
    this.next = new Int32Array(conversationOf.length).fill(-1);
    const last = this.next.slice();
    const firsts = new Uint32Array(order.length);
    let count = 0;
    for (const turn of order) {
      const conversation = conversationOf[turn] as number;
      const before = last[conversation] as number;
      if (before < 0) firsts[count++] = turn;
      else this.next[before] = turn;
      last[conversation] = turn;
    }
    this.firsts = firsts.subarray(0, count);
  }

  turnsFrom(first: number): number[] {
    const turns = [];
    for (let turn = first; turn >= 0; turn = this.next[turn] as number) turns.push(turn);
    return turns;
  }
}
