// The page's script: draws each chart once it is unfolded, and again when its width changes.
import { draw } from './draw';

const NARROWEST = 240;
const drawnAt = new WeakMap<Element, number>();

function drawUnfolded(): void {
  for (const holder of Array.from(document.querySelectorAll('.chart'))) {
    if (holder.closest('details:not([open])')) continue;
    const width = Math.max(NARROWEST, holder.clientWidth);
    if (drawnAt.get(holder) === width) continue;
    drawnAt.set(holder, width);
    holder.replaceChildren(draw(JSON.parse(holder.nextElementSibling?.textContent ?? ''), width));
  }
}

function unfold(hash: string): void {
  const target = document.getElementById(hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

addEventListener('click', ({ target }) => unfold((target as Element).closest('a')?.hash ?? ''));
addEventListener('toggle', drawUnfolded, true);
addEventListener('resize', drawUnfolded);
unfold(location.hash);
drawUnfolded();
