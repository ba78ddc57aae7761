// The middle of the live display: the figures of the trial in progress.
import type { ReactElement } from 'react';
import { DASH, formatCount, formatNumber, formatShare, formatValue } from '../core/format';
import { countFailed } from '../core/record';
import { otherOutcomes } from '../report/figures';
import { sparkline } from './gauges';
import { percentile } from './histogram';
import { dotted, Fill, Phrase, Row, TextRow, useTerminal } from './layout';
import { recent } from './readings';
import type { RunState } from './state';

/** Where the sparklines start, from the end of the labels. */
const FIGURES_WIDTH = 39;
const BUSY_SHARE_TO_WARN = 0.9;

export function RateRow({ state }: { state: RunState }): ReactElement {
  const rates = recent(state);
  const offered = state.trial?.latest.offeredRate ?? null;
  const users = state.trial?.preview.concurrency;
  const asked = offered === null ? users && `${formatCount(users)} at a time` : `${formatNumber(offered)}/s offered`;
  const achieved = rates ? [`${formatNumber(rates.sent)}/s sent`, `${formatNumber(rates.ok)}/s completed`] : [DASH];
  return <TextRow label="Rate" text={dotted([asked || null, ...achieved])} />;
}

export function LoadRow({ state: { trial } }: { state: RunState }): ReactElement {
  const { paint } = useTerminal();
  if (!trial) return <TextRow label="Load" text={DASH} />;
  const { inFlight, queued } = trial.latest;
  const waiting = `${formatCount(queued)} queued`;
  const phrases = [
    `${formatCount(inFlight)} in flight`,
    queued > 0 ? paint.yellow(waiting) : waiting,
    `${formatCount(trial.ended.ok ?? 0)} ok`,
  ];
  return <TextRow label="Load" text={dotted(phrases)} />;
}

function ChartRow(props: { label: string; figures: string; values: (number | null)[] }): ReactElement {
  const { paint } = useTerminal();
  return (
    <Row label={props.label}>
      <Phrase text={props.figures} width={FIGURES_WIDTH} />
      <Fill draw={(room) => paint.cyan(sparkline(props.values, room))} />
    </Row>
  );
}

export function OutputRow({ state }: { state: RunState }): ReactElement {
  const perSecond = state.slices.map(({ tokens, ms }) => (tokens > 0 && ms > 0 ? tokens / ms : null));
  const figure = perSecond.some(Boolean) ? formatValue(recent(state)?.tokens, 'tokens/s') : DASH;
  return <ChartRow label="Output" figures={figure} values={perSecond} />;
}

export function LatencyRow({ state, metric }: { state: RunState; metric: 'ttft' | 'tpot' }): ReactElement {
  const { paint } = useTerminal();
  const histogram = state.trial?.[metric];
  const figures = histogram?.count
    ? [50, 90, 99].map(
        (percent) => `${paint.dim(`p${percent}`)} ${formatValue(percentile(histogram, percent), 'ms').padEnd(8)}`,
      )
    : [DASH];
  const means = state.slices.map(({ [metric]: { sum, count } }) => (count > 0 ? sum / count : null));
  return <ChartRow label={metric.toUpperCase()} figures={figures.join(' ').trimEnd()} values={means} />;
}

export function ErrorsRow({ state: { trial } }: { state: RunState }): ReactElement {
  const { paint } = useTerminal();
  const ended = trial?.ended ?? {};
  const kinds = dotted(otherOutcomes(ended));
  return <TextRow label="Errors" text={(countFailed(ended) > 0 ? paint.red(kinds) : kinds) || 'none'} />;
}

export function RunnerRow({ state }: { state: RunState }): ReactElement {
  const { paint } = useTerminal();
  const rates = recent(state);
  if (!rates) return <TextRow label="Runner" text={DASH} />;
  const strained = rates.lagMs > state.maxLagMs || rates.busyShare > BUSY_SHARE_TO_WARN;
  const phrases = [
    strained ? paint.yellow('! under strain') : `${paint.green('✓')} keeping up`,
    `send lag up to ${formatValue(rates.lagMs, 'ms')}`,
    `busiest thread ${formatShare(rates.busyShare)} busy`,
  ];
  return <TextRow label="Runner" text={dotted(phrases)} />;
}
