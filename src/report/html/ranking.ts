import type { Ranking } from '../../core/summary';
import { rankingTable } from '../ranking';
import { clip, html, textTable } from './markup';
import type { Result } from './phase';

export function rankingResult(ranking: Ranking, currency: string | undefined): Result {
  return {
    findings: [],
    render: (bytes) =>
      html`<h3>Ranking of ${clip(ranking.phase, 80)}</h3>${textTable(rankingTable(ranking, currency), { bytes: bytes / 4 })}`,
  };
}
