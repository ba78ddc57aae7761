import { parse } from 'date-fns/parse';
import type { LocaleReadings } from './numbers';

const CLOCK =
  /^(.{6,40}?)(?:T|,? +(?:at )?)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)? ?(?:Z|UTC|GMT|(?:UTC|GMT)?([+-])(\d\d):?(\d\d)?)?$/i;
const CERTAIN = ['yyyy-M-d', 'yyyy/M/d', 'yyyy.M.d', 'yyyy年M月d日', 'd.M.yy', 'd.M.yyyy'];
const NAMED = ['d MMMM yyyy', 'MMMM d, yyyy', 'MMMM d yyyy', 'd-MMM-yy', 'd-MMM-yyyy'];
const EITHER_WAY = [...CERTAIN, ...NAMED, ...NAMED.map((pattern) => `EEEE, ${pattern}`)];
const MONTH_FIRST = [...EITHER_WAY, 'M/d/yy', 'M/d/yyyy', 'M-d-yy', 'M-d-yyyy'];
const DAY_FIRST = [...EITHER_WAY, 'd/M/yy', 'd/M/yyyy', 'd-M-yy', 'd-M-yyyy'];
const CENTURY = new Date(2030, 0, 1);

function midnight(day: string, patterns: string[]): number {
  for (const pattern of patterns) {
    const date = parse(day, pattern, CENTURY);
    // `yyyy` also takes the 16 of 16/11/23 for a year.
    if (date.getFullYear() >= 1900) return Date.UTC(date.getFullYear(), date.getMonth(), date.getDate());
  }
  return Number.NaN;
}

/** Reads date-times as milliseconds with their fraction: month first, and day first. Without a zone they are UTC. */
export function dateReader(): (text: string) => LocaleReadings | undefined {
  // Parsing a day is slow, and a trace has few of them.
  const days = new Map<string, LocaleReadings>();
  return (text) => {
    const match = CLOCK.exec(text.replace(/[\u00a0\u202f]/g, ' '));
    if (!match) return undefined;
    const [, day = '', hours, minutes, seconds = '0', half, sign, zoneHours = 0, zoneMinutes = 0] = match;
    const second = Number(seconds.replace(',', '.'));
    if (Number(hours) > (half ? 12 : 23) || Number(minutes) > 59 || second >= 61) return undefined;
    const hour = half ? (Number(hours) % 12) + (half.toLowerCase() === 'pm' ? 12 : 0) : Number(hours);
    const zone = (sign === '-' ? -1 : 1) * (Number(zoneHours) * 60 + Number(zoneMinutes));
    const clock = (hour * 60 + Number(minutes) - zone) * 60_000 + second * 1000;
    const midnights = days.get(day) ?? [midnight(day, MONTH_FIRST), midnight(day, DAY_FIRST)];
    days.set(day, midnights);
    return [midnights[0] + clock, midnights[1] + clock];
  };
}
