// The top of the page: the verdict and the warnings.

import type { Summary, Verdict } from '../../core/summary';
import { type Finding, passedWithNoCapacity, SIMULATED, verdictReason, warningFindings } from '../findings';
import { asManyAsFit, clip, type Fragment, html, leftOut, type Markup, section, type Tone } from './markup';

const HEADLINES: Record<Verdict, [Tone, string]> = {
  pass: ['good', 'Passed'],
  fail: ['bad', 'Failed'],
  inconclusive: ['warn', 'Inconclusive'],
  error: ['bad', 'The run could not go on'],
  interrupted: ['warn', 'Interrupted'],
};

const NO_CAPACITY: [Tone, string] = ['warn', 'No load held'];

const FINDINGS_SHOWN = 5;
const ERROR_LINES = 40;

export function verdictBanner(summary: Summary, findings: string[]): Markup {
  const { verdict, error, points, searches, simulated } = summary;
  const [tone, headline] = passedWithNoCapacity(summary) ? NO_CAPACITY : HEADLINES[verdict];
  const measured = points.length + searches.length > 0;
  // An error can end in the tail of a server's log, whose lines must stay apart.
  const reason =
    verdict === 'error' && error
      ? html`<pre>${error.split('\n', ERROR_LINES).map((line) => `${clip(line)}\n`)}</pre>`
      : verdictReason(summary);
  return html`<div class="verdict ${tone}"><h2>${headline}</h2>
    <div>${reason} ${measured ? simulated && SIMULATED : 'Nothing was measured.'}</div>
    ${findings.length > 0 && html`<ul>${findings.slice(0, FINDINGS_SHOWN).map((finding) => html`<li>${finding}`)}</ul>`}</div>`;
}

export function findingList(findings: Finding[], bytes = 5000): Fragment {
  const shown = asManyAsFit(
    findings,
    bytes,
    ({ subject, text }) => html`<li>${clip(text, 800)}<small>${clip(subject)}</small>`,
  );
  return (
    shown.length > 0 && [html`<ul class="entries">${shown}</ul>`, leftOut(shown.length, findings.length, 'entries')]
  );
}

export function warningsSection(summary: Summary, bytes: number): Fragment {
  const list = findingList(warningFindings(summary), bytes);
  return list && section('warnings', 'Warnings', list);
}
