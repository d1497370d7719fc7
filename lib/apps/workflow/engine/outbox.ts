import { sql } from 'kysely';
import { defer, type MonoTypeOperatorFunction, type Observable } from 'rxjs';
import { sink } from '../../../../sinks/sink.js';
import { Mailbox } from '../model/mailbox.js';
import type { AddressedOrder } from '../model/messages.js';
import { isAmong } from '../store/session.js';
import { outbox, type LetterRow } from '../store/tables.js';
import type { UnitOfWork } from './unit-of-work.js';

/** For one address. More letters wait in the table. */
const MOST_HELD = 5000;

/** A claim lasts this many beats, and each beat renews it. */
const CLAIM_BEATS = 5;

interface Recipient {
  mailbox: Mailbox<object>;
  /** The ids of the letters that are being delivered, by their bodies. */
  readonly held: Map<object, number>;
}

/**
 * Letters are stored with the change that caused them, and deleted once they are delivered. A service
 * claims those that it delivers, and any other takes them over when the claim runs out.
 */
export class Outbox {
  readonly #recipients = new Map<string, Recipient>();
  readonly #delivered = new Set<number>();
  readonly #toOwnWorker: (order: AddressedOrder) => void;

  constructor(toOwnWorker: (order: AddressedOrder) => void) {
    this.#toOwnWorker = toOwnWorker;
  }

  /** Whether a transaction would have letters to delete. */
  get hasDelivered(): boolean {
    return this.#delivered.size > 0;
  }

  /** The pipeline that delivers the letters for `address`. */
  deliver<Body extends object>(
    address: string,
    send: MonoTypeOperatorFunction<readonly Body[]>,
  ): Observable<unknown> {
    const held = new Map<object, number>();
    const tickOff = (bodies: readonly Body[]): void => {
      for (const id of bodies.flatMap((body) => held.get(body) ?? [])) this.#delivered.add(id);
    };
    return defer(() => {
      const mailbox = new Mailbox<object>('outbox');
      this.#recipients.set(address, { mailbox, held });
      const bodies$ = mailbox.batches$ as Observable<readonly Body[]>;
      return bodies$.pipe(send, sink(tickOff, { name: 'delivered' }));
    });
  }

  /** Stores the transaction's letters and claims others. Gives what to do once that is committed. */
  async exchange(unit: UnitOfWork): Promise<() => void> {
    const { ownWorker } = unit.settings;
    const delivered = [...this.#delivered];
    await outbox.remove(unit.session, 'id', delivered);
    // A worker inside this service cannot outlive it, so what is for that one is not stored.
    const direct = unit.letters.filter(({ address }) => address === ownWorker);
    const claimed = [...(await this.#claimOld(unit)), ...(await this.#storeNew(unit))];

    return () => {
      for (const id of delivered) this.#delivered.delete(id);
      for (const { body } of direct) this.#toOwnWorker(body as AddressedOrder);
      for (const letter of claimed) this.#hand(letter);
    };
  }

  async renewClaims(unit: UnitOfWork): Promise<void> {
    await this.#claim(unit, this.#heldIds(), this.#claimEnd(unit));
  }

  /** From now on, letters are left for other services. */
  stopClaiming(): void {
    this.#recipients.clear();
  }

  async #storeNew(unit: UnitOfWork): Promise<LetterRow[]> {
    const rooms = new Map([...this.#recipients.keys()].map((to) => [to, this.#roomAt(to)]));
    const rows = unit.letters
      .filter(({ address }) => address !== unit.settings.ownWorker)
      .map(({ address, body }) => {
        const room = rooms.get(address) ?? 0;
        rooms.set(address, room - 1);
        const claimedUntil = room > 0 ? this.#claimEnd(unit) : 0;
        return { id: unit.nextId(), address, claimedUntil, body: JSON.stringify(body) };
      });
    await outbox.insert(unit.session, rows);
    return rows.filter(({ claimedUntil }) => claimedUntil > 0);
  }

  async #claimOld(unit: UnitOfWork): Promise<LetterRow[]> {
    const open = [...this.#recipients.keys()].filter((address) => this.#roomAt(address) > 0);
    if (open.length === 0) return [];
    const free = await outbox.select(
      unit.session,
      sql`where ${isAmong(unit.session, 'address', open)} and claimed_until <= ${unit.now}
        order by id limit ${MOST_HELD}`,
    );
    if (free.length === 0) return [];
    const ids = free.map(({ id }) => id);
    await this.#claim(unit, ids, this.#claimEnd(unit));
    const own = new Set([...this.#heldIds(), ...this.#delivered]);
    return free.filter(({ id }) => !own.has(id));
  }

  async #claim({ session }: UnitOfWork, ids: readonly number[], until: number): Promise<void> {
    if (ids.length === 0) return;
    await session.run(
      sql`update ${outbox.name} set claimed_until = ${until} where ${isAmong(session, 'id', ids)}`,
    );
  }

  #hand({ id, address, body: text }: LetterRow): void {
    const recipient = this.#recipients.get(address);
    if (!recipient) return;
    const body = JSON.parse(text) as object;
    recipient.held.set(body, id);
    // This also comes when the pipeline fails. The claim then runs out, and the letter goes again.
    void recipient.mailbox.put(body).then(() => recipient.held.delete(body));
  }

  #roomAt(address: string): number {
    return MOST_HELD - (this.#recipients.get(address)?.held.size ?? MOST_HELD);
  }

  #heldIds(): number[] {
    return [...this.#recipients.values()].flatMap(({ held }) => [...held.values()]);
  }

  #claimEnd({ now, settings }: UnitOfWork): number {
    return now + Math.ceil(CLAIM_BEATS * settings.beatMs);
  }
}
