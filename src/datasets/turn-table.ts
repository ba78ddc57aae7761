import type { RowContent } from '../core/rows';
import { NumberColumn } from './column';
import type { DraftContent } from './formats/format';
import type { Spool } from './spool';

const KINDS: RowContent['kind'][] = ['text', 'messages', 'body', 'length', 'blocks'];

/** The part of a turn that is too large to keep in memory. */
export interface Payload {
  id?: string;
  system?: string;
  content: Exclude<DraftContent, { kind: 'templated' }>;
}

interface TurnFigures {
  /** Numbered in file order. A recorded conversation is one row with several turns. */
  row: number;
  input: number;
  /** 0 if the row gives none. */
  output: number;
}

/** Every turn of a file, in file order: figures in columns, and text in a scratch file. */
export class TurnTable {
  readonly row = new NumberColumn(Uint32Array);
  readonly input = new NumberColumn(Uint32Array);
  readonly output = new NumberColumn(Uint32Array);
  /** The system message's tokens, by the turn that it comes before. */
  readonly systemTokens = new Map<number, number>();
  private readonly kinds = new NumberColumn(Uint8Array);
  private readonly offsets = new NumberColumn(Float64Array);
  private readonly lengths = new NumberColumn(Uint32Array);

  constructor(private readonly scratch: Spool) {}

  get length(): number {
    return this.row.length;
  }

  add({ row, input, output }: TurnFigures, payload: Payload): void {
    this.row.push(row);
    this.input.push(input);
    this.output.push(output);
    this.kinds.push(KINDS.indexOf(payload.content.kind));
    this.offsets.push(0);
    this.lengths.push(0);
    if (payload.content.kind !== 'length' || payload.id !== undefined) this.store(this.length - 1, payload);
  }

  kind(turn: number): RowContent['kind'] {
    return KINDS[this.kinds.get(turn)] as RowContent['kind'];
  }

  store(turn: number, payload: Payload): void {
    this.offsets.set(turn, this.scratch.size);
    this.lengths.set(turn, this.scratch.append(payload));
  }

  load(turn: number): Payload {
    const length = this.lengths.get(turn);
    if (length === 0) return { content: { kind: 'length' } };
    return this.scratch.read(this.offsets.get(turn), length) as Payload;
  }

  /** A turn's whole prompt, given the tokens of the turns and answers before it. */
  context(turn: number, history: number): number {
    const before = this.kind(turn) === 'text' ? history + (this.systemTokens.get(turn) ?? 0) : 0;
    return before + this.input.get(turn);
  }
}
