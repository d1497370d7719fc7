import type { StatsRow } from './stats-row.js';

/** Operators are numbered as they are piped. `operator` is the one whose stage is being made. */
export const making = { count: 0, operator: Infinity };

/** A `merge` of more pipelines than this shows them together. */
const MOST_NAMESAKES = 16;

/** A row of `stats()`, and how it is joined to the others. */
export interface Listed {
  readonly name: string;
  readonly row: StatsRow;
  readonly inputs: readonly string[];
  readonly within: string | undefined;
}

/**
 * A place in a tree whose root is the end of the pipeline. Subscriptions with one name at one place
 * share a row, so retries and inner pipelines do not lengthen the list.
 */
export class Place {
  readonly #upstream = new Map<string, NamedPlace>();
  readonly #inner = new Map<string, NamedPlace>();
  readonly #branches: Place[] = [];

  /**
   * The place of a stage that feeds this one, from upstream or from inside its handler. An `operator`
   * that was piped before the run began has one of its own. Later ones may be made for each record.
   */
  feeder(name: string, isInner: boolean, makeRow: () => StatsRow, operator?: number): NamedPlace {
    const places = isInner ? this.#inner : this.#upstream;
    const ownKey = `${name}\n${String(operator)}`;
    const isApart = operator !== undefined && (places.has(ownKey) || places.size < MOST_NAMESAKES);
    const key = isApart ? ownKey : name;
    let place = places.get(key);
    if (!place) places.set(key, (place = new NamedPlace(name, makeRow())));
    return place;
  }

  /** The end of a branch, whose rows are listed after this one. */
  branch(label: number): Place {
    return (this.#branches[label] ??= new Place());
  }

  /** All that feeds this place, sources first. */
  list(): Listed[] {
    const found = [...this.#walk([], undefined)];
    const taken = new Set(found.map(({ place }) => place.label));
    for (const { place } of found) place.labelBeside(taken);
    return found.map(({ place, inputs, within }) => ({
      name: place.label,
      row: place.row,
      inputs: inputs.map(({ label }) => label),
      within: within?.label,
    }));
  }

  /** `trunk` feeds the first stages of a branch. */
  *#walk(trunk: readonly NamedPlace[], within: NamedPlace | undefined): Iterable<Found> {
    for (const place of this.#upstream.values()) yield* Place.#visit(place, trunk, within);
  }

  static *#visit(
    place: NamedPlace,
    trunk: readonly NamedPlace[],
    within: NamedPlace | undefined,
  ): Iterable<Found> {
    yield* place.#walk(trunk, within);
    for (const inner of place.#inner.values()) yield* Place.#visit(inner, [], place);
    yield { place, within, inputs: place.#inputs(trunk) };
    for (const branch of Object.values(place.#branches)) yield* branch.#walk([place], within);
  }

  #inputs(trunk: readonly NamedPlace[]): readonly NamedPlace[] {
    if (this.#upstream.size === 0) return trunk;
    const ends = [...this.#upstream.values()].flatMap((place) => {
      const branches = Object.values(place.#branches);
      return branches.length > 0 ? branches.flatMap((branch) => branch.#inputs([place])) : place;
    });
    return [...new Set(ends)];
  }
}

interface Found {
  readonly place: NamedPlace;
  readonly inputs: readonly NamedPlace[];
  readonly within: NamedPlace | undefined;
}

export class NamedPlace extends Place {
  /** It stays once it is given, whatever rows appear later. */
  label = '';

  constructor(
    readonly name: string,
    readonly row: StatsRow,
  ) {
    super();
  }

  labelBeside(taken: Set<string>): void {
    for (let nth = 1; this.label === ''; nth++) {
      const label = nth === 1 ? this.name : `${this.name}#${nth}`;
      if (!taken.has(label)) taken.add((this.label = label));
    }
  }
}
