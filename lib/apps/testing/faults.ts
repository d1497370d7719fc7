// What the fault checks of sources and of sinks share.
import { warningLog } from '../../base/log.js';
import { group, milliseconds, either, oneOf, type Rule, type Rules } from '../../base/options.js';
import type { RunHandle } from '../../kernel/flow/start.js';
import { DEFAULT_TIMEOUT_MS, type CheckRun } from './check-run.js';
import type { CheckCase } from './check.js';
import { TcpProxy, type Via } from './proxy.js';
import type { AnySubject } from './subject.js';

/** A subject may hold well under half of a heap of 128 MB. */
export const LARGE = { records: 64, bytes: 1_000_000, mostHeld: 40 };
/** On a slow link, these take `silences` times as long as the subject waits on a silent one. */
export const SLOW = { records: 100, bytes: 20_000, silences: 3 };

/** What the fault checks need to know of a source or a sink. */
export interface Faults {
  /** For one that has a server: the timeout that `launch` is given in the checks of a bad link. */
  readonly silenceMs?: number;
}

/**
 * Makes a source or a sink as a new process would: with default sizes, and with a client of its own,
 * which connects to what `via` gives. With `silenceMs`, it gives up a connection that is silent so long.
 */
export type Launcher<Made> = (via: Via, silenceMs?: number) => PromiseLike<Made> | Made;

type Faulted = AnySubject & { readonly faults?: Faults | false };

export const faultsRule = <F extends Faults>(rules: Omit<Rules<F>, 'silenceMs'>): Rule => {
  const faults = group({ ...rules, silenceMs: milliseconds() });
  return { ...faults, ...either(oneOf(false), faults) };
};

const silenceOf = ({ faults }: Faulted): number | undefined =>
  faults ? faults.silenceMs : undefined;

export const hasServer = (subject: Faulted): boolean => silenceOf(subject) !== undefined;

/** The fault checks, with time for the subject's timeouts. To leave them out unasked gets a warning. */
export function faultCasesFor<Tested extends Faulted, Rig>(
  maker: string,
  subject: Tested,
  cases: readonly CheckCase<Tested, Rig>[],
): CheckCase<Tested, Rig>[] {
  if (subject.faults === undefined) {
    warningLog.warn(
      `${maker}: restarts, large records, slow drains and slow or silent links are not checked. ` +
        'Give the subject `faults`, or `faults: false`.',
    );
  }
  if (!subject.faults) return [];
  const { quietMs, timeoutMs = DEFAULT_TIMEOUT_MS } = subject;
  const timing = { quietMs, timeoutMs: timeoutMs + 2 * SLOW.silences * (silenceOf(subject) ?? 0) };
  return cases.map((one) => ({ ...one, timing }));
}

/** Stands for one process of a source or a sink: all of its connections go through one proxy. */
export class Launch {
  readonly proxy = new TcpProxy();
  readonly #check: CheckRun;
  readonly #silenceMs: number | undefined;

  constructor(check: CheckRun, subject: Faulted) {
    this.#check = check;
    this.#silenceMs = silenceOf(subject);
    // Last, so that the fixture's clients can still take their leave.
    check.atLast(this.proxy.stop);
  }

  /** Only a bad link gets the short timeout, which a busy machine could set off in the other checks. */
  async make<Made>(
    fixture: { readonly launch?: Launcher<Made> },
    isLinkBad: boolean,
  ): Promise<Made> {
    if (!fixture.launch) throw new Error('With faults, open() must give launch().');
    const via: Via = (server) => {
      const problem = 'launch() uses via(), so faults must give silenceMs.';
      this.#check.demand(this.#silenceMs !== undefined, problem);
      return this.proxy.via(server);
    };
    return this.#check.wait(
      'launch()',
      fixture.launch(via, isLinkBad ? this.#silenceMs : undefined),
    );
  }

  get bytes(): number {
    const { up, down } = this.proxy.bytes();
    return up + down;
  }

  slowDown(): void {
    const seconds = (SLOW.silences * (this.#silenceMs ?? 0)) / 1000;
    this.proxy.slow((SLOW.records * SLOW.bytes) / seconds);
  }

  /** A fault of a link that the subject does not use would prove nothing. */
  demandUsed(): void {
    const problem = 'Nothing crossed the link. launch() must connect to what via() gives.';
    this.#check.demand(this.bytes > 0, problem);
  }

  /** Its server hears nothing more from it. Without a server, the nearest thing is an abort. */
  async kill(run: RunHandle): Promise<void> {
    this.proxy.sever();
    run.abort();
    if (this.#silenceMs === undefined) await this.#check.failureOf(run);
    else this.demandUsed();
  }
}
