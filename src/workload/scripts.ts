import { textContent } from '../core/content';
import type { RowSession } from '../core/rows';
import { drawCount } from '../core/spread';
import { deriveKey, keyOf, keyText, type RandomKey, randomFrom } from '../util/random';
import { Mix } from './mix';
import { Prefixes } from './prefix';
import type { Script } from './script';
import { type Supply, stockOf } from './supply';
import { type TurnOptions, turnOf } from './turns';

export interface Seeds {
  seed: number;
  salt: string;
  trial: number;
  /** Sets this trial's text apart from every other's. */
  text: string;
}

export type Purpose = 'run' | 'warmup' | 'prime';

/** How a part's protocol takes its prompts. */
export interface PromptForm {
  flat: boolean;
  query: boolean;
}

/** Each shared prefix at each URL and rank. */
export function primings(supplies: readonly Supply[]): { part: number; group: number; url: number; rank: number }[] {
  return supplies.flatMap(({ workload, ranks }, part) =>
    Array.from({ length: workload.prefix?.groups ?? 0 }, (_, group) =>
      ranks.flatMap((count, url) => Array.from({ length: count }, (_, rank) => ({ part, group, url, rank }))),
    ).flat(),
  );
}

export function mixOf(parts: readonly { weight: number }[], { seed, trial }: Pick<Seeds, 'seed' | 'trial'>): Mix {
  return new Mix(
    parts.map((part) => part.weight),
    keyOf(seed, trial, 'mix'),
  );
}

/** A session's script is a pure function of the plan, the seeds and its number, so any thread can make it. */
export class Scripts {
  private readonly mix: Mix;
  private readonly parts: { prefixes: Prefixes; scriptKey: RandomKey; textKey: RandomKey; blocksKey: RandomKey }[];
  private readonly primings: ReturnType<typeof primings>;

  constructor(
    private readonly supplies: readonly Supply[],
    private readonly shapes: readonly PromptForm[],
    seeds: Seeds,
    private readonly purpose: Purpose,
  ) {
    this.mix = mixOf(supplies, seeds);
    this.primings = purpose === 'prime' ? primings(supplies) : [];
    this.parts = supplies.map((supply) => ({
      prefixes: new Prefixes(supply, seeds.seed, seeds.salt),
      scriptKey: keyOf(seeds.seed, supply.workload.name, seeds.trial),
      textKey: keyOf(seeds.salt, seeds.text, supply.workload.name, seeds.trial),
      blocksKey: keyOf(seeds.salt, seeds.text, supply.workload.name, seeds.trial, 'blocks'),
    }));
  }

  /** The places in its list or file that a session takes from, counted on past the end. */
  private draws(supply: Supply, ordinal: number): number[] {
    const { batch, source } = supply.workload;
    if (source.kind === 'generated') return [];
    const end = source.kind === 'file' && !source.reuse && this.purpose === 'run' ? stockOf(supply) : Infinity;
    const first = ordinal * batch;
    return Array.from({ length: Math.max(1, Math.min(batch, end - first)) }, (_, item) => first + item);
  }

  /** A warm-up takes from the end, to leave the measured prompts cold. */
  private placeOf(supply: Supply, draw: number): number {
    const stock = stockOf(supply);
    return this.purpose === 'warmup' ? stock - 1 - (draw % stock) : draw % stock;
  }

  /** The recorded sessions that `script` must be given. */
  rowsFor(session: number): { part: number; rows: number[] } {
    if (this.purpose === 'prime') return { part: 0, rows: [] };
    const { part, ordinal } = this.mix.seat(session);
    const supply = this.supplies[part] as Supply;
    return { part, rows: supply.dataset ? this.draws(supply, ordinal).map((draw) => this.placeOf(supply, draw)) : [] };
  }

  script(session: number, rows: readonly RowSession[]): Script {
    if (this.purpose === 'prime') return this.priming(session);
    const { part, ordinal } = this.mix.seat(session);
    const supply = this.supplies[part] as Supply;
    const keys = this.parts[part] as (typeof this.parts)[number];
    const scriptKey = deriveKey(keys.scriptKey, ordinal);
    const textKey = deriveKey(keys.textKey, ordinal);
    const random = randomFrom(scriptKey);
    const stock = stockOf(supply);
    const taken = this.draws(supply, ordinal).map((draw, item) => {
      const place = this.placeOf(supply, draw);
      const repeated = draw >= stock || place < supply.used.front || place >= stock - supply.used.back;
      return { prompt: supply.prompts?.[place], row: rows[item], repeated };
    });
    // Each time round a file has blocks of its own, as it has text of its own where rows hold only lengths.
    const blocksKey = deriveKey(keys.blocksKey, Math.floor(ordinal / stock));
    const plannedTurns = drawCount(supply.workload.turns, random);
    const setting: TurnOptions = {
      supply,
      ordinal,
      scriptKey,
      textKey,
      blocksKey,
      prefix: keys.prefixes.draw(random),
      taken,
    };
    const [row] = rows;
    const url = ordinal % supply.ranks.length;
    const shape = this.shapes[part] as PromptForm;
    const recordedSystem =
      row?.system === undefined ? undefined : textContent(shape.flat ? `${row.system}\n\n` : row.system, 0);
    return {
      part,
      url,
      rank: Math.floor(ordinal / supply.ranks.length) % (supply.ranks[url] as number),
      id: keyText(textKey),
      system: supply.system ?? recordedSystem,
      turns: row && supply.workload.batch === 1 ? Math.max(row.turns.length, plannedTurns) : plannedTurns,
      turn: (index) => turnOf(setting, index, shape),
    };
  }

  private priming(session: number): Script {
    const { part, group, url, rank } = this.primings[session] as (typeof this.primings)[number];
    const { prefixes, textKey } = this.parts[part] as (typeof this.parts)[number];
    const prefix = prefixes.of(group);
    const turn = {
      inputs: [prefix],
      query: prefix,
      standalone: true,
      output: 1,
      thinkMs: 0,
      guessed: false,
      repeated: false,
    };
    const { system } = this.supplies[part] as Supply;
    return { part, url, rank, id: keyText(deriveKey(textKey, session)), system, turns: 1, turn: () => turn };
  }
}
