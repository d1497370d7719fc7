import { wallTime } from '../../base/clock.js';
import { MOST_BYTES } from '../../base/size.js';
import type { Admitted, ByIds } from '../../kernel/runs/commits.js';
import type { NewIds, ShelfName } from '../stores/backend.js';
import { Loader, type StoreAccess } from '../stores/loader.js';
import type { Books, Enlisted } from './account.js';
import { TrackedAccount, type Ticket } from './tracked-account.js';

const KEEP_MS = 3_600_000;
/** By then, what an earlier process had committed and not acknowledged has come again. */
const SWEEP_AFTER_MS = 600_000;
const MOST_AHEAD = 500;
const ID_BYTES = 60;

interface IdTicket extends Ticket {
  /** By the index of their record. Those that the store has had are left out. */
  readonly ids: (string | undefined)[];
  /** It repeats a record that is not committed yet, and may never be. */
  repeatsUncommitted: boolean;
}

/** Passes over the messages whose ids the store has, or will have with the next commit. */
export class IdAccount extends TrackedAccount<IdTicket> {
  readonly #shelf: ShelfName;
  readonly #loader: Loader;
  readonly #openedAt = wallTime();
  /** For each id of the items in line, whether the store has it. */
  readonly #lookedUp = new Map<string, boolean>();
  /** Those since the last cut, and those of the commit before, which a lookup may have missed. */
  #admitted = new Set<string>();
  #committed = new Set<string>();
  #trustsNew = true;
  /** How many records to read ahead, so that one lookup serves them all. */
  #ahead = 1;
  #records = 0;
  #isWaiting = false;

  constructor(books: Books, store: StoreAccess, source: Enlisted, shelf: ShelfName) {
    super(books, store, source, shelf.part);
    this.#shelf = shelf;
    this.#loader = new Loader(store, shelf, (id, row) => this.#lookedUp.set(id, row !== undefined));
  }

  get #tracking(): ByIds<unknown> {
    return this.source.hooks.tracking as ByIds<unknown>;
  }

  override wantsMore(hasRoom: boolean): boolean {
    return (
      this.admits && (this.#ahead > 1 ? this.#records < this.#ahead : super.wantsMore(hasRoom))
    );
  }

  protected override lineUp(item: unknown): void {
    const ids: (string | undefined)[] = [];
    const ticket = { item, ids, isFinished: false, finishedParts: [], repeatsUncommitted: false };
    // In line first, so that it is handed back if its ids fail.
    this.line.push(ticket);
    for (const id of this.#tracking.idsOf(item)) ids.push(id);
    this.#records += Math.max(ids.length, 1);
    if (!this.#isNew(item)) this.#areLookedUp(ids);
  }

  override next(): Admitted<unknown> | undefined {
    while (!this.isEmpty && this.admits && !this.#isWaiting) {
      const ticket = this.line.first as IdTicket;
      if (!this.#isNew(ticket.item) && !this.#areLookedUp(ticket.ids)) {
        this.#awaitLookup();
        break;
      }
      this.line.shift();
      this.#records -= Math.max(ticket.ids.length, 1);
      const repeats = this.#takeRepeats(ticket);
      const admitted = this.admit(ticket, repeats);
      this.store.grow(ID_BYTES * ticket.ids.length);
      if (!repeats || repeats.size < ticket.ids.length) return admitted;
      admitted.receipt.release();
    }
    return undefined;
  }

  override discard(): boolean {
    const { hasWork } = this;
    // A server that lost its own record of deliveries gives old messages as new ones.
    this.#trustsNew &&= !hasWork;
    this.#admitted = new Set();
    this.#committed = new Set();
    this.#lookedUp.clear();
    this.#loader.forget();
    return super.discard();
  }

  protected override readsAgain(hadWork: boolean): boolean {
    return hadWork && !this.#tracking.staysOpen;
  }

  protected override handBackLine(): void {
    this.#records = 0;
    super.handBackLine();
  }

  protected override record(tickets: readonly IdTicket[]): NewIds | undefined {
    const isWhole = tickets.every(({ isFinished }) => isFinished);
    const ids: string[] = [];
    for (const ticket of tickets) {
      const own = ticket.isFinished ? ticket.ids : ticket.finishedParts.map((at) => ticket.ids[at]);
      for (const id of own) if (id !== undefined) ids.push(id);
      if (ticket.repeatsUncommitted && !isWhole) ticket.isFinished = false;
    }
    this.#committed = isWhole ? this.#admitted : new Set(ids);
    this.#admitted = new Set();
    // What is in line may wait through the next commit too, so it is looked up again.
    this.#lookedUp.clear();
    this.#loader.forget();
    if (ids.length === 0) return undefined;
    const [now, { keepMs = KEEP_MS }] = [wallTime(), this.#tracking];
    const maySweep = this.source.isAtEnd || now - this.#openedAt > SWEEP_AFTER_MS;
    const sweep = maySweep ? { before: now, most: 100_000 + 2 * ids.length } : undefined;
    return { shelf: this.#shelf, ids, expires: now + keepMs, sweep };
  }

  #isNew(item: unknown): boolean {
    return this.#trustsNew && this.#tracking.isNew?.(item) === true;
  }

  #areLookedUp(ids: IdTicket['ids']): boolean {
    let areAll = true;
    for (const id of ids) {
      if (id === undefined || this.#lookedUp.has(id) || this.#admitted.has(id)) continue;
      this.#loader.want(id);
      areAll = false;
    }
    return areAll;
  }

  #awaitLookup(): void {
    this.#isWaiting = true;
    const fitting = Math.ceil(MOST_BYTES / Math.max(this.lastBytes, 1));
    this.#ahead = Math.min(2 * this.#ahead, MOST_AHEAD, fitting);
    this.#loader.afterLoad(() => {
      this.#isWaiting = false;
      this.source.wake();
    });
  }

  #takeRepeats(ticket: IdTicket): Set<number> | undefined {
    const { ids } = ticket;
    let repeats: Set<number> | undefined;
    const isNew = this.#isNew(ticket.item);
    for (let at = 0; at < ids.length; at++) {
      const id = ids[at];
      if (id === undefined) continue;
      const isStored = !isNew && (this.#lookedUp.get(id) === true || this.#committed.has(id));
      if (!isStored && this.#admitted.size < this.#admitted.add(id).size) continue;
      ticket.repeatsUncommitted ||= !isStored;
      (repeats ??= new Set()).add(at);
      ids[at] = undefined;
    }
    return repeats;
  }
}
