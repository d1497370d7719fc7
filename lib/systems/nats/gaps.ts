// A stream removes messages at its limits whether or not they have been read, and a consumer passes over them.
import type { ConsumerInfo, StreamInfo } from '@nats-io/jetstream';
import { messageOf } from '../../base/errors.js';
import { reportGap, type GapSettings } from '../../io/connector/gaps.js';
import type { SourceContext } from '../../io/connector/source.js';
import { isNamed } from './client.js';
import type { Link } from './link.js';
import type { Mark } from './message.js';
import { limit } from './pulls.js';

export const markOf = ({ delivered, num_pending }: ConsumerInfo): Mark => ({
  sequence: delivered.stream_seq,
  delivery: delivered.consumer_seq,
  pending: num_pending,
});

/** Notices where a consumer has moved further than its deliveries explain. */
export class Gaps {
  #stream = '';
  #last: Mark | undefined;
  /** It takes only some of the stream's messages, so those that are gone may not have been its own. */
  #isFiltered = false;
  /** Where the first unexplained step began, until the stream has been asked about it. */
  #suspect: number | undefined;

  constructor(
    private readonly link: Link,
    /** Rides out an outage, and gives nothing if the reader stops meanwhile. */
    private readonly call: <R>(action: () => Promise<R>) => Promise<R | undefined>,
    private readonly settings: GapSettings,
    private readonly context: Pick<SourceContext, 'name' | 'log'>,
  ) {}

  get isCheckDue(): boolean {
    return this.#suspect !== undefined;
  }

  /** Call it before the first pull. That would move the consumer on, and hide the gap from the next run. */
  async begin(stream: string, askConsumer: () => Promise<ConsumerInfo>): Promise<void> {
    this.#stream = stream;
    const found = await this.call(() => this.#askStream());
    // Such a stream drops a subject's older messages by design.
    if (!found || limit(found.config.max_msgs_per_subject) < Infinity) return;
    // Asked second, since other readers move both on.
    const info = await this.call(askConsumer);
    if (!info) return;
    const { filter_subject: one, filter_subjects: filters = one ? [one] : ['>'] } = info.config;
    const { subjects = ['>'], retention } = found.config as Partial<StreamInfo['config']>;
    this.#isFiltered = !filters.includes('>') && !subjects.every((own) => filters.includes(own));
    // There, what other consumers finish is removed too.
    if (this.#isFiltered && retention !== 'limits') return;
    const [mark, first] = [markOf(info), found.state.first_seq];
    if (mark.delivery > 0) this.#reportUpTo(first, mark.sequence + 1);
    this.#last = { ...mark, sequence: Math.max(mark.sequence, first - 1) };
  }

  /** Give it each mark in the order of arrival. */
  note(mark: Mark): void {
    const last = this.#last;
    if (!last) return;
    const delivered = mark.delivery - last.delivery;
    const passed = this.#isFiltered ? last.pending - mark.pending : mark.sequence - last.sequence;
    if (mark.sequence > last.sequence) {
      if (delivered >= 0 && passed > delivered) this.#suspect ??= last.sequence + 1;
      this.#last = mark;
    } else if (delivered > 0) {
      // A repeat explains no step.
      this.#last = { ...last, delivery: last.delivery + 1 };
    }
  }

  /** Messages that were deleted one by one, from amid the stream, are no gap. */
  async check(): Promise<void> {
    const from = this.#suspect as number;
    this.#suspect = undefined;
    const found = await this.call(() => this.#askStream());
    if (found) this.#reportUpTo(found.state.first_seq, from);
  }

  #reportUpTo(first: number, from: number): void {
    if (first <= from) return;
    const { name, log } = this.context;
    const problem = `the stream ${this.#stream} has removed messages before they were read, between the sequences ${from} and ${first - 1}.`;
    if (this.#isFiltered)
      log.warn(`${name}: ${problem} They may have matched the consumer's filter.`);
    else reportGap(this.context, this.settings, problem);
  }

  async #askStream(): Promise<StreamInfo | undefined> {
    const { link, context } = this;
    const subject = `${link.prefix}.STREAM.INFO.${this.#stream}`;
    try {
      const timeout = 2 * link.patienceMs;
      const reply = await link.wait(link.connection.request(subject, '', { timeout }));
      const info = reply.json<StreamInfo | { error: unknown }>();
      // The next pull finds out what is wrong with it.
      return 'error' in info ? undefined : info;
    } catch (error) {
      if (!isNamed((error as Error).cause, 'PermissionViolationError')) throw error;
      this.#last = undefined;
      context.log.warn(
        `${context.name} cannot notice messages that are removed before they are read: ${messageOf(error)}`,
      );
      return undefined;
    }
  }
}
