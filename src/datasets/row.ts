import { LIMITS } from '../core/limits';
import type { Json, JsonObject } from '../core/record';
import type { FileSpec } from '../core/rows';
import { nestsWithin } from '../util/json';
import { suggest } from '../util/nearest';
import { type Header, TOO_DEEP } from './containers/container';
import { readCount } from './numbers';
import { quote, RowError } from './problems';

/** `id`, `prompt`, `input`, `output`, `time` and `session` can be renamed by a plan's `columns`. */
export type RowField = 'id' | 'prompt' | 'input' | 'output' | 'time' | 'session' | 'parent' | 'blocks' | 'body' | 'url';

/** Each field's column names, the preferred first. */
export type Columns = Partial<Record<RowField, string[]>>;

export function isObject(value: Json | undefined): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Column names match whatever their case, spaces, hyphens and underscores. */
export function nameKey(name: string): string {
  return name
    .normalize()
    .toLowerCase()
    .replace(/[\s_-]+/g, '');
}

/** Where each field lies in rows with one header. */
export class ColumnLayout {
  readonly places = new Map<string, number>();
  /** Each field's columns that the header has, the preferred first. */
  readonly fields: Partial<Record<RowField, number[]>> = {};
  readonly wanted: Columns;
  readonly duplicate?: string;

  constructor(
    readonly header: Header,
    columns: Columns,
    renamed: FileSpec['columns'] = {},
  ) {
    for (const [place, name] of header.names.entries()) {
      if (name && this.places.has(nameKey(name))) this.duplicate ??= name;
      this.places.set(nameKey(name), place);
    }
    const given = Object.entries(renamed).filter(([, name]) => name !== undefined);
    const taken = given.map(([, name]) => nameKey(name));
    const defaults = Object.entries(columns).map(([field, names]): [string, string[]] => {
      const free = names.filter((name) => !taken.includes(nameKey(name)));
      return [field, free];
    });
    this.wanted = Object.fromEntries([...defaults, ...given.map(([field, name]) => [field, [name]])]);
    for (const [field, names] of Object.entries(this.wanted)) {
      const places = names.flatMap((name) => this.places.get(nameKey(name)) ?? []);
      if (places.length > 0) this.fields[field as RowField] = places;
    }
  }

  noColumn(name: string): string {
    return `there is no column "${name}". ${suggest(name, this.header.names.filter(Boolean).slice(0, 200))}`;
  }
}

/** One row, read by field. An empty cell and a null are both no value. */
export class Row {
  constructor(
    readonly layout: ColumnLayout,
    private readonly values: Json[],
    readonly line: number,
  ) {}

  has(field: RowField): boolean {
    return this.layout.fields[field] !== undefined;
  }

  get(field: RowField): Json | undefined {
    const place = this.placeOf(field);
    return place === undefined ? undefined : this.values[place];
  }

  nameOf(field: RowField): string {
    const { header, fields, wanted } = this.layout;
    return header.names[this.placeOf(field) ?? fields[field]?.[0] ?? -1] ?? wanted[field]?.[0] ?? field;
  }

  /** Any column's value as text, for a template. */
  column(name: string): string {
    const place = this.layout.places.get(nameKey(name));
    if (place === undefined) throw new RowError(`the template has {{${name}}}, but ${this.layout.noColumn(name)}`);
    const value = this.values[place] ?? '';
    return typeof value === 'string' ? value : JSON.stringify(value);
  }

  count(field: RowField): number | undefined {
    const value = this.get(field);
    return value === undefined ? value : readCount(value, this.nameOf(field), this.layout.header.table?.delimiter);
  }

  requiredCount(field: RowField): number {
    const count = this.count(field);
    if (count === undefined) throw this.lacks(field);
    return count;
  }

  /** An id or a name, which may be written as a number. */
  label(field: RowField): string | undefined {
    const value = this.get(field);
    if (value === undefined || typeof value === 'string') return value?.trim();
    if (typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER) return String(value);
    const expected = 'text, or a number of at most 15 digits (put a longer one in quotes)';
    throw new RowError(`"${this.nameOf(field)}" must be ${expected}, not ${quote(value)}`);
  }

  /** A list or an object, which a table holds as JSON in one cell. Other text is returned as it is. */
  structure(field: RowField): Json | undefined {
    const value = this.get(field);
    if (typeof value !== 'string' || !/^\s*[[{]/.test(value)) return value;
    let parsed: Json;
    try {
      parsed = JSON.parse(value);
    } catch {
      throw new RowError(`"${this.nameOf(field)}" is not valid JSON: ${quote(value)}`);
    }
    if (!nestsWithin(parsed, LIMITS.rowDepth)) throw new RowError(TOO_DEEP);
    return parsed;
  }

  lacks(field: RowField): RowError {
    const name = this.nameOf(field);
    return new RowError(this.has(field) ? `"${name}" is empty` : this.layout.noColumn(name));
  }

  private placeOf(field: RowField): number | undefined {
    return this.layout.fields[field]?.find((place) => {
      const value = this.values[place];
      return typeof value === 'string' ? value.trim() !== '' : value !== null;
    });
  }
}
