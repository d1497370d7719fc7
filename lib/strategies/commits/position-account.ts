import type { ByPosition } from '../../kernel/runs/commits.js';
import type { StoreAccess } from '../stores/loader.js';
import type { Books, Enlisted } from './account.js';
import type { Marks } from './marks.js';
import { TrackedAccount, type Ticket } from './tracked-account.js';

type Position = NonNullable<ReturnType<ByPosition<unknown>['positionOf']>>;

/** Stores how far each partition of a source has come. */
export class PositionAccount extends TrackedAccount {
  readonly #marks: Marks;

  constructor(books: Books, store: StoreAccess, source: Enlisted, scope: string, marks: Marks) {
    super(books, store, source, scope);
    this.#marks = marks;
  }

  get #tracking(): ByPosition<unknown> {
    return this.source.hooks.tracking as ByPosition<unknown>;
  }

  override position(partition: string): Promise<string | undefined> {
    return this.#marks.get(this.#markOf(partition), { lastsForRun: this.#tracking.startsOver });
  }

  override isWhole(): boolean {
    return !this.hasGap && this.#positionsAfter(this.tickets) !== undefined;
  }

  protected override record(tickets: readonly Ticket[]): undefined {
    for (const [partition, position] of this.#positionsAfter(tickets) ?? []) {
      this.#marks.set(
        this.#markOf(partition),
        typeof position === 'string' ? position : position(),
      );
    }
  }

  /** It may have begun at a position that was never committed. */
  protected override readsAgain(): boolean {
    return true;
  }

  #markOf(partition: string): string {
    return `source:${this.scope}/${partition}`;
  }

  /** Gives nothing if the source has no position for a part of an item. */
  #positionsAfter(tickets: readonly Ticket[]): Map<string, Position> | undefined {
    const positions = new Map<string, Position>();
    const broken = new Set<string>();
    for (const ticket of tickets) {
      const { item, isFinished, finishedParts: parts } = ticket;
      const partition = this.partitionOf(ticket);
      if (broken.has(partition)) continue;
      if (!this.isComplete(ticket)) broken.add(partition);
      if (!isFinished && parts.length === 0) continue;
      const position = this.#tracking.positionOf(item, isFinished ? undefined : parts.length);
      if (position !== undefined) positions.set(partition, position);
      else if (parts.length > 0) return undefined;
    }
    return positions;
  }
}
