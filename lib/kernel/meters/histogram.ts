import type { Latency, LatencyHistogram } from './stats.js';

const GROWTH = Math.log(1.04);
const SHORTEST_MS = 0.0001;
const BOUNDS_MS = [0.1, 1, 10, 100, 1000, 10_000].flatMap((ms) => [ms, 2.5 * ms, 5 * ms]);

const bucketOf = (ms: number): number => Math.round(Math.log(Math.max(ms, SHORTEST_MS)) / GROWTH);

/** Durations in buckets that are each 4% wider than the last, so it never holds more than 800. */
export class Histogram {
  readonly #weights = new Map<number, number>();
  #weight = 0;
  #sum = 0;

  /** `weight` is how many durations this one stands for. */
  add(ms: number, weight: number): void {
    this.#addToBucket(bucketOf(ms), weight);
    this.#sum += ms * weight;
  }

  merge(other: Histogram, share: number): void {
    for (const [bucket, weight] of other.#weights) this.#addToBucket(bucket, weight * share);
    this.#sum += other.#sum * share;
  }

  summary(): Latency | undefined {
    if (this.#weight === 0) return undefined;
    const buckets = [...this.#weights].sort(([a], [b]) => a - b);
    const quantile = (share: number): number => {
      let left = share * this.#weight;
      const [bucket = 0] = buckets.find(([, weight]) => (left -= weight) <= 0) ?? [];
      return Math.exp(bucket * GROWTH);
    };
    const mean = this.#sum / this.#weight;
    return { mean, p50: quantile(0.5), p95: quantile(0.95), p99: quantile(0.99) };
  }

  buckets(): LatencyHistogram {
    const buckets = BOUNDS_MS.map((mostMs) => {
      const last = bucketOf(mostMs);
      let count = 0;
      for (const [bucket, weight] of this.#weights) if (bucket <= last) count += weight;
      return { mostMs, count };
    });
    return { buckets, count: this.#weight, sumMs: this.#sum };
  }

  #addToBucket(bucket: number, weight: number): void {
    this.#weights.set(bucket, (this.#weights.get(bucket) ?? 0) + weight);
    this.#weight += weight;
  }
}
