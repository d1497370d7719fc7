import { wallTime } from '../../base/clock.js';
import { Fifo } from '../../base/fifo.js';
import type { Account, Admitted, Enlisted as EnlistedOf } from '../../kernel/runs/commits.js';
import { Receipt, Stake } from '../../kernel/runs/receipt.js';
import type { Member } from '../../kernel/runs/run.js';
import type { NewIds } from '../stores/backend.js';

export type Enlisted = EnlistedOf<Member>;

/** Records that come in an order of their own, and so have their own time. */
export interface Partition {
  /** The same in a later run. */
  readonly id: string;
  readonly account?: SourceAccount;
  /** As its source calls it. */
  readonly name?: string;
}

/** What an account needs of its run's commits. */
export interface Books {
  readonly isCutting: boolean;
  readonly waitsForEnd: boolean;
  cutNow(): void;
  cutSoon(): void;
  /** A receipt has been given out, and has been settled. */
  began(): void;
  settled(): void;
  /** What was applied since the last commit is not whole, and has to be discarded. */
  spoil(): void;
  /** Commits, and then forgets the cached keys, and the marks of this source. */
  refresh(scope: string): Promise<void>;
}

/** What an account adds to one commit, and does once that is confirmed or has failed. */
export interface Statement {
  readonly ids?: NewIds | undefined;
  readonly settle: (isCommitted: boolean) => void;
}

/** Counts a source's items and holds them back during a cut. A store knows nothing of them. */
export class SourceAccount implements Account<unknown> {
  readonly hasStore: boolean = false;
  /** Items that have gone on, and are neither finished nor given up. */
  underWay = 0;
  /** It has let items in since this was last cleared. */
  hasAdmitted = false;
  state: 'open' | 'ended' | 'stopped' = 'open';
  /** As of the latest cut, its system had stragglers, or they were read and had yet to go on. */
  hasStragglers = false;
  /** When that was last so. */
  stragglersAt = -Infinity;
  /** How many items it has been offered, and how many it takes to be past the stragglers. */
  #offered = 0;
  #pastStragglers = Infinity;
  /** The stages that want no more of its records for now. */
  readonly #holds = new Set<object>();
  readonly #partitions = new Map<string, readonly [Partition]>();
  protected readonly line = new Fifo<{ readonly item: unknown }>();

  constructor(
    protected readonly books: Books,
    readonly source: Enlisted,
    readonly scope: string,
  ) {}

  get stake(): Stake {
    return this.source.hooks.ack ? Stake.ack : Stake.none;
  }

  get isEmpty(): boolean {
    return this.line.size === 0;
  }

  /** It has items that the next commit has to cover. */
  get hasWork(): boolean {
    return false;
  }

  /** None of its items is under way or waits for a commit. */
  get isSettled(): boolean {
    return this.underWay === 0;
  }

  /** A record has finished after one of its partition that was given up. */
  get hasGap(): boolean {
    return false;
  }

  get partitions(): Partition[] {
    const { partitions, partitionOf } = this.source.hooks;
    const names = partitions?.() ?? (partitionOf ? this.#partitions.keys() : ['']);
    return [...names].map((name) => this.#partition(name)[0]);
  }

  /** Those of every process, if processes share the source by its partitions. */
  get allPartitions(): Partition[] | undefined {
    const names = this.source.hooks.allPartitions?.();
    return names && [...names].map((name) => this.#partition(name)[0]);
  }

  isCaughtUp({ name = '' }: Partition): boolean {
    return this.source.hooks.isCaughtUp?.(name) ?? this.source.isCaughtUp;
  }

  refresh(): Promise<void> {
    return this.books.refresh(this.scope);
  }

  hold(by: object, isHeld: boolean): void {
    if (isHeld) this.#holds.add(by);
    else if (this.#holds.delete(by)) this.source.wake();
  }

  wantsMore(hasRoom: boolean): boolean {
    return hasRoom && this.isEmpty && this.admits;
  }

  offer(item: unknown): void {
    this.#offered++;
    this.lineUp(item);
  }

  next(): Admitted<unknown> | undefined {
    if (this.isEmpty || !this.admits) return undefined;
    const item = this.line.shift()?.item;
    const receipt = this.receiptFor(item, (finished) => {
      this.source.settle(item, finished);
    });
    return { item, receipt };
  }

  mayEnd(): boolean {
    this.state = 'ended';
    return true;
  }

  position?(partition: string): Promise<string | undefined>;

  stop(): void {
    if (this.state === 'open') this.state = 'stopped';
    this.handBackLine();
  }

  async askForStragglers(): Promise<void> {
    const { hasStragglers: ask, isStraggler } = this.source.hooks;
    if (!ask || this.state === 'ended') return;
    // They cannot be ruled out once it has stopped, or while its system is away.
    const isTold =
      this.state === 'stopped' ||
      (await Promise.resolve()
        .then(ask)
        .catch(() => true));
    const { isReading, isCaughtUp, isAtEnd } = this.source;
    const inSight = this.#offered + Number(isReading && !isCaughtUp && !isAtEnd);
    this.#pastStragglers = isTold ? Infinity : Math.min(this.#pastStragglers, inSight);
    this.hasStragglers =
      this.#offered - this.line.size < this.#pastStragglers ||
      (isStraggler !== undefined && [...this.line].some(({ item }) => isStraggler(item)));
    if (this.hasStragglers) this.stragglersAt = wallTime();
  }

  /** At a cut: whether what it has had can be told apart from what comes again. */
  isWhole(): boolean {
    return true;
  }

  takeStatement(): Statement | undefined {
    return undefined;
  }

  /** Hands back what no commit covers. Says whether the source has to read again. */
  discard(): boolean {
    this.#pastStragglers = Infinity;
    return false;
  }

  protected get admits(): boolean {
    // A drain has to get to the end of what was read.
    return !this.books.isCutting && (this.#holds.size === 0 || this.source.member.isDraining);
  }

  protected lineUp(item: unknown): void {
    this.line.push({ item });
  }

  protected handBackLine(): void {
    while (!this.isEmpty) this.source.acknowledge(this.line.shift()?.item, false);
  }

  protected receiptFor(
    item: unknown,
    settle: (finished: boolean, wasApplied: boolean) => void,
  ): Receipt {
    this.underWay++;
    this.hasAdmitted = true;
    this.books.began();
    const settled = (finished: boolean, wasApplied: boolean): void => {
      this.underWay--;
      settle(finished, wasApplied);
      this.books.settled();
    };
    const partition = this.source.hooks.partitionOf?.(item) ?? '';
    return new Receipt(settled, this.stake, this.#partition(partition));
  }

  #partition(name: string): readonly [Partition] {
    let known = this.#partitions.get(name);
    if (!known)
      this.#partitions.set(name, (known = [{ id: `${this.scope}/${name}`, account: this, name }]));
    return known;
  }
}
