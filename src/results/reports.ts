import type { RunView } from '../core/manifest';
import { renderCsv } from '../report/csv';
import { renderHtml } from '../report/html/page';
import { renderJunit } from '../report/junit';
import { renderMarkdown } from '../report/markdown';
import { jsonText } from '../store/files';

/** The files that are made from a run, most important first. */
export const REPORTS: Record<string, (run: RunView) => string> = {
  'summary.json': ({ summary }) => jsonText(summary),
  'junit.xml': ({ summary }) => renderJunit(summary),
  'summary.md': ({ summary }) => renderMarkdown(summary),
  'summary.csv': ({ summary }) => renderCsv(summary),
  'report.html': renderHtml,
};
