// What the page tells its script to draw.
import type { Unit } from '../../core/metrics/definition';

export interface Axis {
  label: string;
  /** `time` is milliseconds from a trial's start. */
  unit: Unit | 'time';
  log?: boolean;
  domain?: [number, number];
  ticks?: number[];
}

/** A place in the palette, or a colour with a meaning. */
export type Color = number | 'good' | 'bad' | 'muted';

/** A null `y` is a gap in a line. */
export type Dot = [x: number, y: number | null, note?: string];
export type Box = [x1: number, x2: number, y1: number, y2: number, note: string];

export type Series = { name: string; color: Color } & (
  | {
      /**
       * `curve` joins marked points, `cloud` is many faint ones, and `halo` lies behind other lines.
       * `steps` stay level from each dot to the next, so their last dot only says where they end.
       */
      mark: 'line' | 'steps' | 'curve' | 'dots' | 'cloud' | 'halo' | 'rings';
      dots: Dot[];
      /** Writes each dot's note beside it. */
      labelled?: boolean;
    }
  | { mark: 'boxes'; boxes: Box[] }
);

export interface Rule {
  axis: 'x' | 'y';
  value: number;
  label: string;
  color: Color;
}

export interface Chart {
  x: Axis;
  /** Null for rows that have no scale. */
  y: Axis | null;
  series: Series[];
  rules?: Rule[];
  height?: number;
}

export const PALETTE_SIZE = 8;
