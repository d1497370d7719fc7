import { SHARES, Span, type Meter } from './meter.js';
import { Counters, GAUGES, TOTALS, type StageStats, type Tuning } from './stats.js';
import type { Knobs, Nature, OrderRole, Watched } from './watched.js';

type Figures = Omit<StageStats, 'name' | 'inputs' | 'within' | 'outage' | 'keepsOrder'>;

/** Below this, looking for the hot key is not worth its time. */
const NOTABLY_KEY_BOUND = 0.1;
const MOVES = TOTALS.filter((total) => !total.startsWith('more'));
const LOOKS_BETWEEN_HOT_KEYS = 80;

/** One line of `stats()`: all subscriptions, past and present, with one name at one place. */
export class StatsRow {
  readonly live = new Set<Watched>();
  readonly meter: Meter;
  /** What `tune` has set. A later subscription gets it too. */
  tuned: Tuning = {};
  readonly #ended = new Counters();
  readonly #shares = { busy: 0, blocked: 0, limited: 0, keyBound: 0 };
  #latest: Watched | undefined;
  /** Kept for when nothing waits any more, as at the end. */
  #hotKey: StageStats['hotKey'];
  #looksToHotKey = 0;
  #state: StateFigures = {};
  #backlog = 0;
  #emitted = 0;
  #moves = 0;

  constructor(meter: Meter) {
    this.meter = meter;
  }

  add(member: Watched): void {
    this.live.add(member);
    this.#latest = member;
  }

  /** Those of the latest subscription, since an inner pipeline may have none just now. */
  get knobs(): Knobs {
    return this.#latest?.hooks.knobs?.() ?? {};
  }

  /** Several subscriptions may have a limit each, or share one. */
  get mostPerSecond(): number | undefined {
    return this.live.size > 1 ? undefined : this.knobs.limit?.perSecond;
  }

  get nature(): Nature | undefined {
    return this.#latest?.hooks.nature?.();
  }

  get orderRole(): OrderRole | undefined {
    return this.#latest?.hooks.orderRole?.();
  }

  retire(member: Watched): void {
    if (!this.live.delete(member)) return;
    const { counters, hooks } = member;
    this.#state = { ...this.#state, ...stateIn([hooks.detail?.() ?? {}]) };
    for (const total of TOTALS) this.#ended[total] += counters[total];
    this.#ended.concurrency = (counters.shown?.() ?? counters).concurrency;
  }

  /** Looks at what the slots are doing. Gives how often items have moved since the last look. */
  observe(): number {
    const seen = [...this.live].map(({ hooks }) => hooks.observe?.() ?? { slots: 1 });
    const slots = sumOf(seen, (one) => one.slots) || 1;
    for (const share of SHARES) this.#shares[share] = sumOf(seen, (one) => one[share] ?? 0) / slots;
    const crowded = [...this.live].filter(({ counters: own }) => (own.shown?.() ?? own).queued > 0);
    this.#backlog = crowded.length / (this.live.size || 1);
    const counters = this.#counters();
    if (this.#shares.keyBound >= NOTABLY_KEY_BOUND && --this.#looksToHotKey <= 0) {
      this.#findHotKey();
      // The search reads every waiting item.
      this.#looksToHotKey = LOOKS_BETWEEN_HOT_KEYS + counters.queued / 100;
    }
    this.meter.current.emitted += counters.emitted - this.#emitted;
    this.#emitted = counters.emitted;
    const before = this.#moves;
    this.#moves = sumOf(MOVES, (total) => counters[total]);
    return this.#moves - before;
  }

  /** Takes the slots to have done for `ms` what they did at the last look. */
  account(ms: number, span = this.meter.current): void {
    span.ms += ms;
    span.backlog += this.#backlog * ms;
    for (const share of SHARES) span[share] += this.#shares[share] * ms;
  }

  figures(isWhole: boolean): { figures: Figures; heldSince: number } {
    const span = this.meter.span(isWhole);
    // At the start, this moment is all that is known.
    const moment = new Span();
    this.account(1, moment);
    const shares = sharesIn(span.ms > 0 ? span : moment);
    const live = [...this.live];
    const details = live.map(({ hooks }) => hooks.detail?.() ?? {});
    const answers = details.map(({ lag }) => lag).filter((lag) => lag !== undefined);
    const parts = answers.filter((lag) => typeof lag !== 'number');
    const lags = answers.map((lag) =>
      typeof lag === 'number' ? lag : sumOf(Object.values(lag), Number),
    );
    const { moreIn, moreOut, ...counters } = this.#counters();
    const figures = {
      kind: this.#latest?.kind ?? 'stage',
      ...counters,
      recordsIn: counters.received + moreIn,
      recordsOut: counters.emitted + moreOut,
      fill: sumOf(details, ({ fill = 0 }) => Math.min(fill, 1)) / (live.length || 1),
      rate: span.ms > 0 ? (1000 * span.emitted) / span.ms : 0,
      ...shares,
      latencyMs: span.latency.summary(),
      latencyHistogram: this.meter.span(true).latency.buckets(),
      hotKey: shares.keyBound < NOTABLY_KEY_BOUND ? undefined : this.#findHotKey(),
      lag: lags.length > 0 ? sumOf(lags, Number) : undefined,
      ...(parts.length > 0 && {
        lags: Object.fromEntries(parts.flatMap((lag) => Object.entries(lag))),
      }),
      ...(this.#state = { ...this.#state, ...stateIn(details) }),
      settings: Object.fromEntries(
        Object.entries(this.knobs).map(([name, { value }]) => [name, value]),
      ),
    };
    const heldSince = details.reduce(
      (first, one) => Math.min(first, one.heldSince ?? first),
      Infinity,
    );
    return { figures, heldSince };
  }

  #findHotKey(): StageStats['hotKey'] {
    const found = [...this.live].map(({ hooks }) => hooks.hotKey?.()).find(Boolean);
    return (this.#hotKey = found ?? this.#hotKey);
  }

  #counters(): Counters {
    const sum = Object.assign(new Counters(), this.#ended);
    if (this.live.size > 0) sum.concurrency = 0;
    for (const { counters } of this.live) {
      const gauges = counters.shown?.() ?? counters;
      for (const total of TOTALS) sum[total] += counters[total];
      for (const gauge of GAUGES) sum[gauge] += gauges[gauge];
    }
    return sum;
  }
}

type StateFigures = Pick<StageStats, 'watermark' | 'keys' | 'late'>;

/** Only a stage that has them shows them. */
function stateIn(details: readonly StateFigures[]): StateFigures {
  const [watermarks, keys, late] = (['watermark', 'keys', 'late'] as const).map((name) =>
    details.flatMap((detail) => detail[name] ?? []),
  ) as [number[], number[], number[]];
  return {
    ...(watermarks.length > 0 && { watermark: Math.min(...watermarks) }),
    ...(keys.length > 0 && { keys: sumOf(keys, Number) }),
    ...(late.length > 0 && { late: sumOf(late, Number) }),
  };
}

function sumOf<T>(list: readonly T[], figureOf: (element: T) => number): number {
  return list.reduce((sum, element) => sum + figureOf(element), 0);
}

type Share = (typeof SHARES)[number] | 'starved' | 'backlog' | 'cpu' | 'cpuBefore';

/** The sampler cannot see a function that holds the event loop, so that time is added here. */
function sharesIn(span: Span): Pick<StageStats, Share> {
  const cpu = span.shareOf('cpu');
  const seen = span.shareOf('busy');
  const busy = Math.max(seen, cpu);
  const scale = seen < 1 ? (1 - busy) / (1 - seen) : 0;
  const blocked = span.shareOf('blocked') * scale;
  const starved = Math.max(1 - busy - blocked, 0);
  const keyBound = span.shareOf('keyBound') * scale;
  const [limited, backlog] = [span.shareOf('limited'), span.shareOf('backlog')];
  const cpuBefore = span.shareOf('cpuBefore');
  return { busy, blocked, starved, limited, keyBound, backlog, cpu, cpuBefore };
}
