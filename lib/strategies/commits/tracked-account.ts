import { Scale } from '../../base/size.js';
import type { Admitted } from '../../kernel/runs/commits.js';
import { Stake } from '../../kernel/runs/receipt.js';
import type { NewIds } from '../stores/backend.js';
import type { StoreAccess } from '../stores/loader.js';
import { SourceAccount, type Books, type Enlisted, type Statement } from './account.js';

/** What a ticket takes beside its item. */
const TICKET_BYTES = 100;

/** An item that has gone on since the last cut. */
export interface Ticket {
  readonly item: unknown;
  isFinished: boolean;
  /** Of an item that is not: the records that finished on their own. */
  readonly finishedParts: number[];
}

/** The account of a source that can deliver again. It acknowledges only what a commit covers. */
export class TrackedAccount<Own extends Ticket = Ticket> extends SourceAccount {
  override readonly hasStore = true;
  protected tickets: Own[] = [];
  protected lastBytes = 0;
  readonly #scale = new Scale();
  /** Tickets of a commit that is not confirmed yet. */
  #unconfirmed = 0;

  constructor(
    books: Books,
    protected readonly store: StoreAccess,
    source: Enlisted,
    scope: string,
  ) {
    super(books, source, scope);
  }

  override get stake(): Stake {
    return this.source.hooks.ack ? Stake.ack : Stake.commit;
  }

  override get hasWork(): boolean {
    return this.tickets.length > 0;
  }

  override get hasGap(): boolean {
    const broken = new Set<string>();
    return this.tickets.some((ticket) => {
      const { item, isFinished, finishedParts: parts } = ticket;
      const partition = this.partitionOf(ticket);
      if (broken.has(partition)) {
        return parts.length > 0 || (isFinished && this.source.hooks.sizeOf?.(item) !== 0);
      }
      if (this.isComplete(ticket)) return false;
      broken.add(partition);
      return parts.some((part) => part >= parts.length);
    });
  }

  override get isSettled(): boolean {
    return super.isSettled && !this.hasWork && this.#unconfirmed === 0;
  }

  override next(): Admitted<unknown> | undefined {
    if (this.isEmpty || !this.admits) return undefined;
    const ticket: Ticket = { item: this.line.shift()?.item, isFinished: false, finishedParts: [] };
    return this.admit(ticket as Own);
  }

  /** It stays until its last commit, since it has to read again if that fails. */
  override mayEnd(): boolean {
    if (this.books.waitsForEnd || this.isSettled) return super.mayEnd();
    if (this.hasWork) this.books.cutNow();
    return false;
  }

  override stop(): void {
    super.stop();
    // The next subscription must know what this one has finished.
    if (this.state === 'stopped' && this.hasWork) this.books.cutNow();
  }

  override takeStatement(): Statement {
    const { tickets } = this;
    const ids = this.record?.(tickets);
    this.tickets = [];
    this.#unconfirmed = tickets.length;
    const settle = (isCommitted: boolean): void => {
      this.#unconfirmed = 0;
      if (isCommitted)
        for (const { item, isFinished } of tickets) this.source.acknowledge(item, isFinished);
      else this.tickets = [...tickets, ...this.tickets];
    };
    return { ids, settle };
  }

  override discard(): boolean {
    super.discard();
    const tickets = this.tickets.splice(0);
    for (const { item } of tickets) this.source.acknowledge(item, false);
    const readsAgain = this.readsAgain(tickets.length > 0);
    if (readsAgain) this.handBackLine();
    return readsAgain;
  }

  /** Puts what these tickets have finished into the commit. */
  protected record?(tickets: readonly Own[]): NewIds | undefined;

  /** An item is given up with any batch that holds a part of it, even if its own records are finished. */
  protected isComplete({ item, isFinished, finishedParts: parts }: Ticket): boolean {
    return isFinished || (parts.length > 0 && parts.length === this.source.hooks.sizeOf?.(item));
  }

  protected partitionOf({ item }: Ticket): string {
    return this.source.hooks.partitionOf?.(item) ?? '';
  }

  protected readsAgain(hadWork: boolean): boolean {
    return hadWork;
  }

  protected admit(ticket: Own, repeats?: ReadonlySet<number>): Admitted<unknown> {
    const { item } = ticket;
    this.tickets.push(ticket);
    this.lastBytes = this.#scale.weigh(item);
    this.store.grow(TICKET_BYTES + this.lastBytes);
    const receipt = this.receiptFor(item, (finished, wasApplied) => {
      ticket.isFinished = finished;
      if (!finished && wasApplied) this.books.spoil();
      else if (finished && this.source.hooks.isAwaited) this.books.cutSoon();
    });
    const onFinished = repeats
      ? undefined
      : (index: number) => void ticket.finishedParts.push(index);
    return { item, receipt, repeats, onFinished };
  }
}
