import type { MonoTypeOperatorFunction, Observable } from 'rxjs';

/** Whose mailbox: a worker's id, or the one that all services share. */
export type Address = string | typeof SERVICES;

export const SERVICES = Symbol('services');

export interface Message {
  readonly to: Address;
  readonly data: Buffer;
}

export interface Reading<T> {
  readonly name: string;
  readonly decode: (text: string) => T;
  /** Called for a message that cannot be read. Awaited, and then the message is finished. */
  readonly onUnreadable: (data: string | Buffer, error: unknown) => Promise<void>;
}

/** What differs between brokers: mailboxes of text, made when needed and emptied as they are read. */
export interface Transport {
  /** As errors name it. */
  readonly system: string;
  /** Where `setAside` keeps messages, as a warning names it. */
  readonly asidePlace: string;
  /** The most bytes that the server takes in a message. */
  readonly largestMessage: () => number;
  readonly open: (worker: string) => Promise<void>;
  readonly remove: (worker: string) => Promise<void>;
  readonly read: <T>(address: Address, reading: Reading<T>) => Observable<T[]>;
  readonly toServices: (name: string) => MonoTypeOperatorFunction<Message[]>;
  readonly toWorkers: (name: string) => MonoTypeOperatorFunction<Message[]>;
  readonly setAside: (data: string | Buffer) => Promise<unknown>;
}

/** A message holds a whole batch, so each leaves the source alone and at once. */
export const UNDELAYED = { batchSize: 1, fetchSize: 16, flushMs: null } as const;

/** Workers beat on while no service runs. Past this many unread messages, the oldest go. */
export const MOST_REPORTS = 300_000;

export const MOST_SET_ASIDE = 100;

/** An inbox that no service knows of, or that got an order after its removal, lasts this long. */
export const UNUSED_INBOX_MS = 3_600_000;
