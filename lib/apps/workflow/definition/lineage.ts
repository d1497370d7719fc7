interface Parentage {
  readonly from: string;
  readonly join?: string;
}

/**
 * Which vertices' jobs can descend from which. A job is the child of the job whose event made it,
 * but a join's job is the child of the job that it gathers for.
 */
export class Lineage {
  // A set of vertices is a bigint with a bit for each, which keeps a dense graph cheap.
  readonly #bits: ReadonlyMap<string, bigint>;
  readonly #above = new Map<string, bigint>();

  /** In `order`, each vertex comes before those that it leads to. */
  constructor(order: readonly string[], into: ReadonlyMap<string, readonly Parentage[]>) {
    this.#bits = new Map(order.map((name, index) => [name, 1n << BigInt(index)]));
    for (const [name, bit] of this.#bits) {
      const parents = (into.get(name) ?? []).map(({ from, join }) =>
        join !== undefined && this.descends(from, join) ? join : from,
      );
      this.#above.set(name, bit | this.#aboveAny(parents));
    }
  }

  /** A vertex counts among its own ancestors, here and below. */
  descends(name: string, ancestor: string): boolean {
    return (this.#aboveAny([name]) & (this.#bits.get(ancestor) ?? 0n)) !== 0n;
  }

  ancestorsOf(...names: readonly string[]): string[] {
    const above = this.#aboveAny(names);
    return [...this.#bits].filter(([, bit]) => (above & bit) !== 0n).map(([name]) => name);
  }

  #aboveAny(names: readonly string[]): bigint {
    return names.reduce((all, name) => all | (this.#above.get(name) ?? 0n), 0n);
  }
}
