const MS_PER: Record<string, number> = { us: 0.001, ms: 1, s: 1000, min: 60_000, m: 60_000, h: 3_600_000 };
const NUMBER = String.raw`(?:\d+(?:\.\d+)?|\.\d+)`;
const DURATION_PART = new RegExp(`(${NUMBER}) ?(us|ms|s|min|m|h)`, 'g');
export const DURATION = new RegExp(`^(?:${NUMBER} ?(?:us|ms|s|min|m|h) ?){1,4}$`);
const RATE = new RegExp(`^(${NUMBER})(?: ?/ ?(s|min|m|h))?$`);
const SHARE = new RegExp(`^(${NUMBER}) ?(%?)$`);

const finite = (value: number): number | undefined => (Number.isFinite(value) && value >= 0 ? value : undefined);

/** `250ms`, `2s`, `1m30s` in milliseconds. A bare number has no unit, so it is not a duration. */
export function parseDuration(text: string): number | undefined {
  if (!DURATION.test(text)) return undefined;
  let ms = 0;
  for (const [, amount, unit = ''] of text.matchAll(DURATION_PART)) ms += Number(amount) * (MS_PER[unit] as number);
  return finite(Number(ms.toPrecision(15)));
}

/** `8`, `10/s`, `600/min` as a number per second. */
export function parseRate(value: string | number): number | undefined {
  if (typeof value === 'number') return finite(value);
  const [, amount, unit = 's'] = RATE.exec(value) ?? [];
  return finite(Number(amount) / ((MS_PER[unit] as number) / 1000));
}

/** `5%` or `0.05` as a number from 0 to 1. */
export function parseShare(value: string | number): number | undefined {
  const [, amount, percent] = SHARE.exec(String(value)) ?? [];
  const share = typeof value === 'number' ? value : Number(`${amount}${percent ? 'e-2' : ''}`);
  return share >= 0 && share <= 1 ? share : undefined;
}

/** Results are kept to the microsecond. */
export function roundMs(ms: number): number {
  return Math.round(ms * 1000) / 1000;
}

/** For people: `250ms`, `4.5s`, `2m30s`, `1h5m`. */
export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Number(ms.toPrecision(3))}ms`;
  if (ms < 59_950) return `${Number((ms / 1000).toPrecision(3))}s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m${seconds % 60 ? `${seconds % 60}s` : ''}`;
  const minutes = Math.round(seconds / 60);
  return `${Math.floor(minutes / 60)}h${minutes % 60 ? `${minutes % 60}m` : ''}`;
}
