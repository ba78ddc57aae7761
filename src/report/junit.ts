// `junit.xml`: a test case for each check, and for whatever else keeps a run from passing.

import type { AssertionResult, PointSummary, Summary } from '../core/summary';
import { groupBy } from '../util/lists';
import { printable } from '../util/printable';
import { causeEvidence, causeNotes, causeTitle } from './cause';
import { checkLine, verdictReason } from './findings';
import { pointLabel } from './labels';

interface TestCase {
  suite: string;
  name: string;
  /** What is undecided is a failure too: a skipped test would show as green. */
  problem?: { element: 'failure' | 'error'; type: string; message: string };
  output: string[];
}

export function renderJunit(summary: Summary): string {
  const cases = [verdictCase(summary), ...summary.assertions.map(checkCase), ...summary.points.flatMap(pointCases)];
  const name = summary.simulated ? `${summary.name} (simulated)` : summary.name;
  const suites = groupBy(cases, (testCase) => testCase.suite).flatMap((suite) => [
    `  <testsuite${attributes({ name: suite[0].suite, ...totals(suite), timestamp: summary.setting.started_at.slice(0, 19) })}>`,
    ...suite.flatMap((testCase) => caseLines(name, testCase)),
    '  </testsuite>',
  ]);
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites${attributes({ name, ...totals(cases) })}>`,
    ...suites,
    '</testsuites>\n',
  ].join('\n');
}

function verdictCase(summary: Summary): TestCase {
  const { verdict } = summary;
  const message = verdictReason(summary);
  const element = verdict === 'error' || verdict === 'interrupted' ? 'error' : 'failure';
  const problem = verdict === 'pass' ? undefined : ({ element, type: verdict, message } as const);
  return { suite: summary.name, name: 'the run passes', problem, output: [message] };
}

function checkCase(result: AssertionResult): TestCase {
  const { name, subject, value, detail, cause } = checkLine(result);
  const message = `${name}: ${value}`;
  return {
    suite: result.phase,
    name: `${subject}: ${name}`,
    problem: result.verdict === 'pass' ? undefined : { element: 'failure', type: result.verdict, message },
    output: [message, detail, ...(cause ? [`${causeTitle(cause)} ${causeEvidence(cause)}`, ...causeNotes(cause)] : [])],
  };
}

function pointCases(point: PointSummary): TestCase[] {
  const messages = (code: string): string[] =>
    point.warnings.filter((warning) => warning.code === code).map((warning) => warning.message);
  const testCase = (name: string, code: string, failed: boolean, message: string): TestCase => ({
    suite: point.phase,
    name: `${pointLabel(point)}: ${name}`,
    problem: failed ? { element: 'failure', type: code, message } : undefined,
    output: messages(code),
  });
  const valid = point.valid && point.trials.every((trial) => trial.valid);
  return [
    testCase(
      'the runner kept up',
      'client_limited',
      !valid,
      'The runner itself was the limit, so the figures are invalid.',
    ),
    ...messages('max_errors')
      .slice(0, 1)
      .map((message) => testCase('errors stay within max_errors', 'max_errors', true, message)),
  ];
}

function totals(cases: TestCase[]): Record<string, number> {
  const count = (element: string): number => cases.filter(({ problem }) => problem?.element === element).length;
  return { tests: cases.length, failures: count('failure'), errors: count('error') };
}

function caseLines(runName: string, { suite, name, problem, output }: TestCase): string[] {
  const text = output.map(xmlText).join('\n').trim();
  const element = problem?.element ?? 'system-out';
  const about = problem ? attributes({ type: problem.type, message: problem.message }) : '';
  return [
    `    <testcase${attributes({ classname: `${runName}.${suite}`, name })}>`,
    `      <${element}${about}>${text}</${element}>`,
    '    </testcase>',
  ];
}

function attributes(values: Record<string, string | number>): string {
  return Object.entries(values)
    .map(([key, value]) => ` ${key}="${xmlText(String(value))}"`)
    .join('');
}

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/** XML has no way to write half a surrogate pair, U+FFFE or U+FFFF. */
function xmlText(text: string): string {
  return printable(text).replace(/[&<>"\p{Cs}\ufffe\uffff]/gu, (character) => ENTITIES[character] ?? '\ufffd');
}
