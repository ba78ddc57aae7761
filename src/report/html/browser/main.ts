// The page's script: draws each chart once it is unfolded and again when its width changes, and reads it out by keyboard.
import type { Chart, Dot } from '../chart';
import { draw } from './draw';
import { move, type Place, readingsOf } from './readings';

const NARROWEST = 240;
/** Paper has no width yet when a browser announces printing. A chart is scaled to fit, so these need only be near. */
const ON_PAPER = { alone: 680, paired: 330 };

const drawnAt = new WeakMap<Element, number>();
const chosen = new WeakMap<Element, Place>();
let printing = false;

const chartOf = (holder: Element): Chart => JSON.parse(holder.nextElementSibling?.textContent ?? '');

function widthOf(holder: Element): number {
  if (!printing) return Math.max(NARROWEST, holder.clientWidth);
  return holder.matches('.large > :only-child > *') ? ON_PAPER.alone : ON_PAPER.paired;
}

function show(holder: Element, reading?: Dot): void {
  const picture = draw(chartOf(holder), widthOf(holder), reading);
  picture.setAttribute('aria-hidden', 'true');
  drawnAt.set(holder, widthOf(holder));
  holder.replaceChildren(picture);
}

function drawUnfolded(): void {
  for (const holder of Array.from(document.querySelectorAll('.chart'))) {
    if (!holder.closest('details:not([open])') && drawnAt.get(holder) !== widthOf(holder)) show(holder);
  }
}

function unfold(hash: string): void {
  const target = document.getElementById(hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

function letGo(holder: Element): void {
  if (chosen.delete(holder)) show(holder);
}

function onKey(event: KeyboardEvent): void {
  const holder = event.target as Element;
  if (!holder.matches('.chart') || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === 'Escape') return letGo(holder);
  const readings = readingsOf(chartOf(holder));
  const place = move(readings, chosen.get(holder), event.key);
  const reading = place && readings[place[0]]?.[place[1]];
  if (!reading) return;
  event.preventDefault();
  chosen.set(holder, place);
  show(holder, reading);
  (document.getElementById('reading') as Element).textContent = reading[2] ?? '';
}

function setPrinting(on: boolean): void {
  printing = on;
  drawUnfolded();
}

addEventListener('click', ({ target }) => unfold((target as Element).closest('a')?.hash ?? ''));
addEventListener('toggle', drawUnfolded, true);
addEventListener('resize', drawUnfolded);
addEventListener('keydown', onKey);
addEventListener('focusout', ({ target }) => letGo(target as Element));
addEventListener('beforeprint', () => setPrinting(true));
addEventListener('afterprint', () => setPrinting(false));
unfold(location.hash);
drawUnfolded();
