// The top of the page: the verdict, the checks and the warnings.

import { plural } from '../../core/format';
import type { Summary, Verdict } from '../../core/summary';
import {
  type CheckLine,
  checkLines,
  errorFindings,
  type Finding,
  passedWithNoCapacity,
  SIMULATED,
  verdictReason,
  warningFindings,
} from '../findings';
import { asManyAsFit, clip, type Fragment, folded, html, leftOut, type Markup, section, type Tone } from './markup';
import { verdictBadge } from './run-index';

const HEADLINES: Record<Verdict, [Tone, string]> = {
  pass: ['good', 'Passed'],
  fail: ['bad', 'Failed'],
  inconclusive: ['warn', 'Inconclusive'],
  error: ['bad', 'The run could not go on'],
  interrupted: ['warn', 'Interrupted'],
};

const NO_CAPACITY: [Tone, string] = ['warn', 'No load held'];

const FINDINGS_SHOWN = 5;
const CHECKS_UNFOLDED = 6;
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

function list<Item>(items: Item[], bytes: number, render: (item: Item) => Fragment): Fragment {
  const shown = asManyAsFit(items, bytes, (item) => html`<li>${render(item)}`);
  return shown.length > 0 && [html`<ul class="entries">${shown}</ul>`, leftOut(shown.length, items.length, 'entries')];
}

function checkEntry({ verdict, name, value, subject, detail }: CheckLine): Markup {
  return html`<div class="check">${verdictBadge(verdict)}<code>${clip(name, 160)}</code><span>measured: <b>${value}</b></span><span>${clip(subject, 160)}</span></div>
    ${detail && html`<small>${clip(detail, 1200)}</small>`}`;
}

export function checksSection({ assertions }: Summary, bytes: number): Fragment {
  const lines = checkLines(assertions);
  const rest = lines.slice(CHECKS_UNFOLDED);
  const title = `${plural(rest.length, 'more line')}${rest[0]?.verdict === 'pass' ? ', all passed' : ''}`;
  return (
    lines.length > 0 &&
    section('checks', 'Checks', [
      list(lines.slice(0, CHECKS_UNFOLDED), bytes, checkEntry),
      rest.length > 0 && folded(title, list(rest, bytes, checkEntry)),
    ])
  );
}

export function findingList(findings: Finding[], bytes = 5000): Fragment {
  return list(findings, bytes, ({ subject, text }) => html`${clip(text, 800)}<small>${clip(subject)}</small>`);
}

export function warningsSection(summary: Summary, bytes: number): Fragment {
  const list = findingList(warningFindings(summary), bytes);
  return list && section('warnings', 'Warnings', list);
}

export function errorsSection(summary: Summary): Fragment {
  const findings = errorFindings(summary);
  const commonest = findings.slice(0, FINDINGS_SHOWN);
  return (
    findings.length > 0 &&
    section('errors', 'Errors', [
      findingList(commonest, 30_000),
      leftOut(commonest.length, findings.length, 'messages'),
    ])
  );
}
