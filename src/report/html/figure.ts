import type { Chart, Series } from './chart';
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

function legend(series: Series[]): Fragment {
  const entries = series.map(({ name, color, mark }) => html`<li><i class="${mark} c-${color}"></i>${name}`);
  return entries.length > 1 && html`<ul class="legend">${entries}</ul>`;
}

/** A chart with its title and caption; nothing when it has no data. */
export function figure(title: string, chart: Chart, caption?: string): Markup | null {
  const series = chart.series.filter(hasData);
  if (series.length === 0) return null;
  return html`<figure><h4>${title}</h4>${legend(series)}<div class="chart" role="img" aria-label="${title}"></div>
    <script type="application/json">${embed({ ...chart, series })}</script>
    ${caption && html`<figcaption>${caption}</figcaption>`}</figure>`;
}

export function figures(list: (Markup | null)[], size: 'large' | 'small' = 'large'): Fragment {
  return list.some(Boolean) && html`<div class="figures ${size}">${list}</div>`;
}
