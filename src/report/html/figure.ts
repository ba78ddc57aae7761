import type { Chart, Series } from './chart';
import { dashesOf, shapeOf } from './looks';
import { type Fragment, html, Markup } from './markup';

/** Whether positive values lie so far apart that a linear axis would hide the small ones. */
export function needsLog(values: (number | null | undefined)[], ratio = 30): boolean {
  const known = values.filter((value) => typeof value === 'number');
  const least = Math.min(...known);
  return least > 0 && Math.max(...known) / least > ratio;
}

function hasData(series: Series): boolean {
  return series.mark === 'boxes' ? series.boxes.length > 0 : series.dots.some(([, y]) => y !== null);
}

function embed(chart: Chart): Markup {
  const json = JSON.stringify(chart, (_, value) => (typeof value === 'number' ? Number(value.toPrecision(7)) : value));
  return new Markup(json.replaceAll('<', '\\u003c'));
}

function legendKey(series: Series, all: Series[]): Markup {
  const stroke = html`fill="none" stroke="currentColor" stroke-dasharray="${dashesOf(series, all)}"`;
  const corners = shapeOf(series.color).map((corner) => corner.map((side) => (4.5 * side).toFixed(1)));
  const shape = html`<polygon points="${corners.join(' ')}"/>`;
  const line = html`<path d="M-10 0H10" ${stroke} stroke-width="2"/>`;
  const box = html`<path d="M-7 -5H7V5H-7Z"/>`;
  return {
    line,
    steps: line,
    curve: shape,
    dots: shape,
    cloud: html`<g transform="scale(.65)" opacity=".6">${shape}</g>`,
    halo: html`<path d="M-10 -5H10V5H-10Z" opacity=".3"/>`,
    rings: html`<circle r="5.5" ${stroke} stroke-width="1.5"/>`,
    boxes: series.color === 'bad' ? shape : box,
  }[series.mark];
}

function legend(all: Series[]): Fragment {
  const entries = all.map(
    (series) =>
      html`<li><svg class="c-${series.color}" viewBox="-10 -7 20 14" aria-hidden="true">${legendKey(series, all)}</svg>${series.name}`,
  );
  return entries.length > 1 && html`<ul class="legend">${entries}</ul>`;
}

/** A chart with its title and caption; nothing when it has no data. */
export function figure(title: string, chart: Chart, caption?: string): Markup | null {
  const series = chart.series.filter(hasData);
  if (series.length === 0) return null;
  return html`<figure><h4>${title}</h4>${legend(series)}<div class="chart" tabindex="0" role="application" aria-roledescription="chart" aria-label="${title}"></div>
    <script type="application/json">${embed({ ...chart, series })}</script>
    ${caption && html`<figcaption>${caption}</figcaption>`}</figure>`;
}

export function figures(list: (Markup | null)[], size: 'large' | 'small' = 'large'): Fragment {
  return list.some(Boolean) && html`<div class="figures ${size}">${list}</div>`;
}
