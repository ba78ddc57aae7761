// What tells one series from another besides its colour. The legend and the charts both draw from here.
import type { Color, Series } from './chart';

export type Corners = [x: number, y: number][];

/** Corners at even angles, at each of these distances in turn. */
function polygon(count: number, radii: number[], degrees = 0): Corners {
  return Array.from({ length: count }, (_, i) => {
    const angle = 2 * Math.PI * (i / count + degrees / 360);
    const radius = radii[i % radii.length] as number;
    return [radius * Math.sin(angle), -radius * Math.cos(angle)];
  });
}

/** Four arms, each with two corners at its tip and one where it meets the next. */
function cross(degrees: number): Corners {
  const [left, right, inner] = [
    polygon(4, [1.45], degrees - 17),
    polygon(4, [1.45], degrees + 17),
    polygon(4, [0.6], degrees + 45),
  ];
  return left.flatMap((corner, i) => [corner, right[i], inner[i]]) as Corners;
}

const ROUND = polygon(16, [1]);
const SQUARE = polygon(4, [1.25], 45);
const PALETTE_SHAPES = [
  ROUND,
  SQUARE,
  polygon(3, [1.45]),
  polygon(4, [1.35]),
  polygon(3, [1.45], 180),
  cross(0),
  polygon(10, [1.55, 0.7]),
  polygon(3, [1.45], 90),
];

/** For a mark whose radius is 1. */
export function shapeOf(color: Color): Corners {
  if (typeof color === 'number') return PALETTE_SHAPES[color] ?? ROUND;
  return { good: ROUND, bad: cross(45), muted: SQUARE }[color];
}

const DASHES = ['', '6 3', '1.5 3', '8 3 1.5 3', '3 3', '12 3', '8 3 1.5 3 1.5 3', '1.5 6'];

/** Lines that have no marks differ by their dashes, in the order that they are drawn. So do rings. */
export function dashesOf(series: Series, all: Series[]): string {
  if (series.mark === 'rings') return series.color === 'bad' ? '3 2' : '';
  if (series.mark !== 'line' && series.mark !== 'steps') return '';
  return DASHES[all.filter(({ mark }) => mark === series.mark).indexOf(series)] ?? '';
}
