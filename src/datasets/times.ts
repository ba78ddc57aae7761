import type { Json } from '../core/record';
import { NumberColumn } from './column';
import { dateReader } from './dates';
import { type LocaleReadings, numberReadings } from './numbers';
import { quote, RowError, type RowProblems } from './problems';

/** As seconds this is the year 5138; as milliseconds, 1973. */
const MAX_LIKELY_SECONDS = 1e11;
const SPELLINGS = {
  number: { ways: ['a decimal point', 'a decimal comma'], advice: 'Write times as plain numbers, such as 1234.5.' },
  date: { ways: ['the month first', 'the day first'], advice: 'Write dates as 2024-01-31 09:30:00.' },
};

interface TimeCell {
  value: Json;
  name: string;
  /** Of a number. `likely-s` is seconds for want of a `time_unit`; without any, only dates are allowed. */
  unit: 's' | 'ms' | 'likely-s' | undefined;
  delimiter: string | undefined;
}

type Witness = { line: number; value: Json };

/** A file's times. 01/02/2024 and 1,234 can be read in two ways, so both are kept until the whole column has told. */
export class Times {
  private readonly columns = [new NumberColumn(Float64Array), new NumberColumn(Float64Array)] as const;
  private readonly readDate = dateReader();
  private spelling?: keyof typeof SPELLINGS;
  private readonly ruledOut: (Witness | undefined)[] = [undefined, undefined];
  private doubt?: Witness;

  add(cell: TimeCell, line: number): void {
    const { value, name } = cell;
    const [spelling, readings] = this.read(cell);
    if (!readings?.some(Number.isFinite)) {
      const expected = 'a number, or a date and time such as 2024-01-31 09:30:00';
      throw new RowError(`"${name}" must be ${expected}, not ${quote(value)}`);
    }
    this.spelling ??= spelling;
    if (spelling !== this.spelling) {
      throw new RowError(`"${name}" is the ${spelling} ${quote(value)}, but earlier rows have a ${this.spelling}`);
    }
    if (readings[0] !== readings[1]) this.doubt ??= { line, value };
    for (const way of [0, 1] as const) {
      if (!Number.isFinite(readings[way])) this.ruledOut[way] ??= { line, value };
      this.columns[way].push(readings[way]);
    }
  }

  /** Milliseconds for each row added, or null if there were none. */
  settle(problems: RowProblems): Float64Array | null {
    if (!this.spelling) return null;
    const { ways, advice } = SPELLINGS[this.spelling];
    const [notFirst, notSecond] = this.ruledOut;
    if (notFirst && notSecond) {
      const clash = `${quote(notFirst.value)} has ${ways[1]}, but ${quote(notSecond.value)} on line ${notSecond.line} has ${ways[0]}`;
      problems.stop(notFirst.line, `the time ${clash}. ${advice}`);
    }
    if (!notFirst && !notSecond && this.doubt) {
      const doubt = `${quote(this.doubt.value)} is ambiguous: it could have ${ways.join(' or ')}, and no other row tells`;
      problems.stop(this.doubt.line, `the time ${doubt}. ${advice}`);
    }
    return this.columns[notFirst ? 1 : 0].values;
  }

  private read({ value, name, unit, delimiter }: TimeCell): [keyof typeof SPELLINGS, LocaleReadings | undefined] {
    const text = typeof value === 'string' ? value.trim() : '';
    if (text.includes(':')) return ['date', this.readDate(text)];
    const [point, comma] = typeof value === 'number' ? [value, value] : numberReadings(text);
    if (Number.isNaN(point) && Number.isNaN(comma)) return ['number', undefined];
    if (!unit) throw new RowError(`"${name}" is the number ${quote(value)} where a date is due. Set time_unit.`);
    if (unit === 'likely-s' && point > MAX_LIKELY_SECONDS) {
      throw new RowError(`"${name}" is ${quote(value)}, too large for seconds. If it is in ms, set time_unit: ms.`);
    }
    // The mark that is usual beside this delimiter is never taken to group thousands.
    const usual = delimiter === ';' ? ',' : '.';
    const isUsual = !Number.isNaN(point + comma) && text.includes(usual);
    const scale = unit === 'ms' ? 1 : 1000;
    const ms = (reading: number, mark: string): number => (isUsual && mark !== usual ? Number.NaN : reading * scale);
    return ['number', [ms(point, '.'), ms(comma, ',')]];
  }
}
