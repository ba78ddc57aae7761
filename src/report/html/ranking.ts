import type { Ranking } from '../../core/summary';
import { rankingTable } from '../ranking';
import { rowsOf } from '../table';
import { clip, type HtmlColumn, html, table } from './markup';
import type { Result } from './phase';

export function rankingResult(ranking: Ranking, currency: string | undefined): Result {
  const text = rankingTable(ranking, currency);
  const columns = text.map(
    ({ title, key }, at): HtmlColumn<string[]> => ({
      title,
      words: key || title === 'why',
      cell: (row) => clip(row[at] ?? '', 160),
    }),
  );
  return {
    findings: [],
    render: (bytes) =>
      html`<h3>Ranking of ${clip(ranking.phase, 80)}</h3>${table(rowsOf(text), columns, { bytes: bytes / 4 })}`,
  };
}
