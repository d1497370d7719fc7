// Version 1 of pgoutput's protocol, in which whole transactions come in the order of their commits.
import { DatabaseError } from '../../sql/errors.js';
import type { Field } from '../client/pg-internals.js';
import type { Cells } from './change.js';
import { positionAt, type Lsn, type Position } from './progress.js';

/** A table or a partition, as it was when a change was made. */
export interface Relation {
  readonly oid: number;
  readonly name: string;
  /** Its changes have all of the old row. */
  readonly isFull: boolean;
  readonly fields: readonly (Field & { readonly isKey: boolean })[];
}

interface Logged {
  readonly bytes: number;
  /** Of its commit. Unlike a position, it is quick to compare. */
  readonly lsn: Lsn;
  readonly position: Position;
  /** How far the log is read once this is. */
  after: Position;
}

export interface RowEntry extends Logged {
  readonly kind: 'row';
  readonly isInsert: boolean;
  readonly relation: Relation;
  readonly transaction: number;
  /** Each entry has two, since it may become a delete and a create. This is the second. */
  readonly step: number;
  readonly old: Cells | undefined;
  readonly cells: Cells | undefined;
}

export interface TruncateEntry extends Logged {
  readonly kind: 'truncate';
  readonly relations: readonly Relation[];
}

/** The log has moved on, with nothing for these tables. */
interface Passage extends Logged {
  readonly kind: 'passage';
}

export type Entry = RowEntry | TruncateEntry | Passage;

const [NEW, TEXT, NULL, UNCHANGED] = [0x4e, 0x74, 0x6e, 0x75];

const SHORT_BYTES = 512;

function isAscii(bytes: Buffer, start: number, end: number): boolean {
  for (let at = start; at < end; at++) if ((bytes[at] as number) > 0x7f) return false;
  return true;
}

/** Throws what a `Buffer` does for a read past its end. */
function demand(isSound: unknown): asserts isSound {
  if (!isSound) throw new RangeError('It does not follow the protocol.');
}

/** Turns one connection's messages into entries. */
export class Pgoutput {
  readonly #emit: (entry: Entry) => void;
  readonly #relations = new Map<number, Relation>();
  #lsn: Lsn = '';
  #transaction: number | undefined;
  #step = 0;
  /** It waits for the next message, so that the last entry of a transaction stands for its commit. */
  #held: Entry | undefined;
  #message: Buffer = Buffer.alloc(0);
  #at = 0;

  constructor(emit: (entry: Entry) => void) {
    this.#emit = emit;
  }

  /** The server has sent all that was committed before `lsn`. */
  pass(lsn: Lsn): void {
    if (this.#transaction !== undefined) return;
    const position = positionAt(lsn);
    this.#emit({ kind: 'passage', bytes: 0, lsn, position, after: position });
  }

  read(message: Buffer, start: number): void {
    this.#message = message;
    this.#at = start + 1;
    const kind = String.fromCharCode(message[start] as number);
    try {
      this.#take(kind);
    } catch (cause) {
      if (!(cause instanceof RangeError)) throw cause;
      throw new DatabaseError(`The server has sent a damaged message of the kind ${kind}.`, {
        cause,
      });
    }
  }

  #take(kind: string): void {
    if (kind === 'I' || kind === 'U' || kind === 'D') this.#row(kind);
    else if (kind === 'B') this.#begin();
    else if (kind === 'C') this.#commit();
    else if (kind === 'R') this.#relation();
    else if (kind === 'T') this.#truncate();
    // Types are looked up in the catalog, and a change counts whatever its origin.
    else if (kind !== 'Y' && kind !== 'O') {
      throw new DatabaseError(`The server has sent a message of the unknown kind ${kind}.`);
    }
  }

  #begin(): void {
    this.#lsn = this.#message.toString('hex', this.#at, this.#at + 8);
    this.#transaction = this.#message.readUInt32BE(this.#at + 16);
    this.#step = 0;
  }

  #commit(): void {
    demand(this.#at + 17 <= this.#message.length);
    const end = this.#message.toString('hex', this.#at + 9, this.#at + 17);
    this.#transaction = undefined;
    if (this.#held) this.#held.after = positionAt(end);
    else this.pass(end);
    this.#hold(undefined);
  }

  #row(kind: string): void {
    const relation = this.#known();
    const old = this.#message[this.#at] === NEW ? undefined : this.#cells(relation);
    const cells = kind === 'D' ? undefined : this.#cells(relation);
    const position = this.#next();
    this.#hold({
      kind: 'row',
      isInsert: kind === 'I',
      bytes: this.#message.length,
      after: position,
      relation,
      lsn: this.#lsn,
      transaction: this.#transaction as number,
      step: this.#step,
      position,
      old,
      cells,
    });
  }

  #truncate(): void {
    const length = this.#whole(4);
    demand(++this.#at + 4 * length <= this.#message.length);
    const relations = Array.from({ length }, () => this.#known());
    const position = this.#next();
    this.#hold({
      kind: 'truncate',
      bytes: 0,
      lsn: this.#lsn,
      position,
      after: position,
      relations,
    });
  }

  #relation(): void {
    const oid = this.#whole(4);
    const name = `${this.#name()}.${this.#name()}`;
    const isFull = String.fromCharCode(this.#whole(1)) === 'f';
    const fields = Array.from({ length: this.#whole(2) }, () => ({
      isKey: this.#whole(1) === 1,
      name: this.#name(),
      dataTypeID: this.#whole(4),
      dataTypeModifier: this.#whole(4) | 0,
      format: 'text',
    }));
    const relation = { oid, name, isFull, fields };
    // It is also sent again after a vacuum, or the like.
    if (JSON.stringify(relation) === JSON.stringify(this.#relations.get(oid))) return;
    this.#relations.set(oid, relation);
  }

  #cells({ fields }: Relation): Cells {
    const message = this.#message;
    const cells: Cells = new Array<undefined>(message.readUInt16BE(this.#at + 1));
    demand(cells.length === fields.length);
    const first = this.#at + 3;
    // To cut short texts from one string is several times faster than to decode each.
    const whole = message.length < SHORT_BYTES ? message.toString('latin1', first) : undefined;
    let at = first;
    for (let index = 0; index < cells.length; index++) {
      const kind = message[at++];
      if (kind === TEXT) {
        const start = at + 4;
        at = start + message.readUInt32BE(at);
        demand(at <= message.length);
        cells[index] =
          whole && isAscii(message, start, at)
            ? whole.slice(start - first, at - first)
            : message.toString('utf8', start, at);
      } else {
        demand(kind === NULL || kind === UNCHANGED);
        cells[index] = kind === NULL ? null : undefined;
      }
    }
    this.#at = at;
    return cells;
  }

  #hold(entry: Entry | undefined): void {
    if (this.#held) this.#emit(this.#held);
    this.#held = entry;
  }

  #next(): Position {
    return positionAt(this.#lsn, (this.#step += 2));
  }

  #known(): Relation {
    const relation = this.#relations.get(this.#whole(4));
    demand(relation);
    return relation;
  }

  #whole(bytes: number): number {
    return this.#message.readUIntBE((this.#at += bytes) - bytes, bytes);
  }

  #name(): string {
    const start = this.#at;
    this.#at = this.#message.indexOf(0, start) + 1;
    demand(this.#at > 0);
    return this.#message.toString('utf8', start, this.#at - 1);
  }
}
