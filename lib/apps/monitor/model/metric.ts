// What a metric is, for Prometheus and OpenTelemetry alike.

export type Labels = Readonly<Record<string, string>>;
/** Those of a histogram each belong to one of its parts. */
export type Sample = readonly [Labels, number, HistogramPart?];

export const HISTOGRAM_PARTS = ['bucket', 'sum', 'count'] as const;
export type HistogramPart = (typeof HISTOGRAM_PARTS)[number];

export interface Metric<Reading = unknown> {
  /** As OpenTelemetry spells it. */
  readonly name: string;
  /** The last two are in seconds. */
  readonly kind: 'counter' | 'gauge' | 'seconds' | 'histogram';
  readonly help: string;
  samples(reading: Reading): readonly Sample[];
}

/** Metrics that take their samples from one reading. */
export interface MetricSet<Reading = unknown> {
  readonly read: () => Reading | Promise<Reading>;
  readonly metrics: readonly Metric<Reading>[];
}

/** Makes the metrics of one kind of thing. A thing without a value gives no sample. */
export const metricsOf =
  <Reading, Thing>(things: (reading: Reading) => (readonly [Labels, Thing])[]) =>
  (
    kind: Metric['kind'],
    name: string,
    help: string,
    measure: (thing: Thing) => number | undefined | readonly Sample[],
  ): Metric<Reading> => ({
    name,
    kind,
    help,
    samples: (reading) =>
      things(reading).flatMap(([labels, thing]) => {
        const measured = measure(thing) ?? [];
        const samples: readonly Sample[] =
          typeof measured === 'number' ? [[{}, measured]] : measured;
        return samples.map(([more, value, part]): Sample => [{ ...labels, ...more }, value, part]);
      }),
  });

/** A sample for each value of a label. */
export const each = <Name extends string>(
  label: string,
  names: readonly Name[],
  valueOf: (name: Name) => number,
): Sample[] => names.map((name) => [{ [label]: name }, valueOf(name)]);

/** Reads the sets in turn. */
export async function collect(sets: readonly MetricSet[]): Promise<Map<Metric, readonly Sample[]>> {
  const samples = new Map<Metric, readonly Sample[]>();
  for (const { read, metrics } of sets) {
    const reading = await read();
    for (const metric of metrics) samples.set(metric, metric.samples(reading));
  }
  return samples;
}
