// A database and a broker in memory, for processes that die at a chosen step. Use fake timers.
import { connectorSink, connectorSource } from 'rx-sluice/connector';
import { stateStore } from '../../../../lib/strategies/commits/attach.js';
import { ConflictError } from '../../../../lib/strategies/stores/backend.js';

export const pause = (ms) => new Promise((resolve) => (ms ? setTimeout(resolve, ms) : resolve(0)));

/** Gives whole numbers from 0 up to, and not including, its argument. */
export function dice(seed) {
  return (sides) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * sides);
  };
}

/** It dies at the `count`th time that it reaches `step`. From then on nothing that it does has an effect. */
export class Process {
  isDead = false;
  onDeath = [];
  #fate;

  constructor({ step, count } = { step: 'never', count: 0 }) {
    this.#fate = { step, count };
  }

  reach(step) {
    if (step === this.#fate.step && --this.#fate.count === 0) this.kill();
  }

  kill() {
    this.isDead = true;
    for (const then of this.onDeath.splice(0)) then();
  }
}

class LostReply extends Error {}

export class Database {
  /** The rows of the exact sink. */
  table = [];
  commits = [];
  shelves = new Map();
  #tokens = new Set();
  #delay;
  #losesReply;

  constructor({ delay = () => 1, losesReply = () => false } = {}) {
    this.#delay = delay;
    this.#losesReply = losesReply;
  }

  rows({ kind = 'entries', name = 'run', part = '' }) {
    const key = `${kind} ${name} ${part}`;
    if (!this.shelves.has(key)) this.shelves.set(key, new Map());
    return this.shelves.get(key);
  }

  /** Gives what makes the stores of one process. */
  connect(process = new Process()) {
    const answer = async (question) => {
      await pause(this.#delay());
      const reply = question();
      await pause(this.#delay());
      return reply;
    };
    const backend = {
      client: {},
      isTransient: (error) => error instanceof LostReply,
      load: (shelf, keys) =>
        answer(() => new Map([...this.rows(shelf)].filter(([key]) => keys.includes(key)))),
      due: (shelf, upTo, most) =>
        answer(() =>
          [...this.rows(shelf)]
            .flatMap(([key, { due }]) => (due <= upTo ? [{ key, due }] : []))
            .sort((a, b) => a.due - b.due)
            .slice(0, most),
        ),
      count: async (shelf) => this.rows(shelf).size,
      commit: async (commit) => {
        process.reach('unsent');
        if (process.isDead) throw new Error('The process is dead.');
        process.reach('sent');
        // The commit of a dead process may arrive after the next has begun.
        if (process.isDead) await pause(20 * this.#delay());
        await answer(() => {
          this.#apply(commit);
          process.reach('applied');
        });
        if (this.#losesReply()) throw new LostReply();
        process.reach('confirmed');
      },
    };
    return (name = 'run') => stateStore({ backend, name });
  }

  #apply(commit) {
    const { token, shelves, ids, writes } = commit;
    if (this.#tokens.has(token)) return;
    const isStale = ({ shelf, changes }) =>
      changes.some(({ key, expected }) => this.rows(shelf).get(key)?.text !== expected);
    const isRepeat = ({ shelf, ids }) => ids.some((id) => this.rows(shelf).has(id));
    if (shelves.some(isStale) || ids.some(isRepeat)) throw new ConflictError('Another was first.');
    for (const { shelf, changes } of shelves) {
      for (const { key, row } of changes) {
        if (row) this.rows(shelf).set(key, row);
        if (row === null) this.rows(shelf).delete(key);
      }
    }
    for (const one of ids) for (const id of one.ids) this.rows(one.shelf).set(id, { text: '' });
    for (const rows of writes) for (const row of rows) this.table.push(row);
    this.#tokens.add(token);
    this.commits.push(commit);
  }
}

/** Writes to the database's `table`, within commits. `before` may take time, or fail. */
export const toTable = (before = () => undefined) =>
  connectorSink('table', {}, (context) => {
    const rows = [];
    const participant = {
      get hasWork() {
        return rows.length > 0;
      },
      prepare: () => (rows.length > 0 ? { write: rows.splice(0) } : undefined),
      rollBack: () => void rows.splice(0),
    };
    let leave;
    return {
      async write(batch, attempt) {
        const commits = context.commits();
        leave ??= commits.join(participant);
        await before(batch);
        if (attempt.signal.aborted) return;
        rows.push(...[batch].flat());
        commits.grow(0);
      },
      close: () => leave?.(),
    };
  });

/** Partitions of records. It can be read by position, or as a queue whose messages have ids. */
export class Broker {
  #name;
  #roll;
  #delay;
  #partitions;
  /** By partition, the messages that were never delivered. */
  #fresh;
  #returned = [];
  /** Who has each message that is delivered and not acknowledged. */
  #out = new Map();

  constructor(name, partitions, { roll = dice(1), delay = () => 1 } = {}) {
    this.#name = name;
    this.#roll = roll;
    this.#delay = delay;
    this.#partitions = partitions;
    this.#fresh = partitions.map((records, partition) =>
      records.map((record, at) => ({ id: `${partition}.${at}`, partition, record })),
    );
  }

  get unacknowledged() {
    return this.#fresh.flat().length + this.#returned.length + this.#out.size;
  }

  /** What comes again does so in any order. A reader may also claim what another still works on. */
  byIds(process = new Process(), { isOngoing = false, isEndless = false } = {}) {
    return this.#source(() => {
      const reader = {};
      let isFetchingOld = false;
      const handBack = (messages) => {
        for (const message of messages) {
          if (this.#out.get(message) !== reader) continue;
          this.#out.delete(message);
          this.#returned.splice(this.#roll(this.#returned.length + 1), 0, message);
        }
      };
      const leave = () => handBack([...this.#out.keys()]);
      const others = () => [...this.#out.keys()].filter((one) => this.#out.get(one) !== reader);
      const hasStragglers = () => isFetchingOld || this.#returned.length + others().length > 0;
      const take = () => {
        const lines = [...this.#fresh, this.#returned].filter(({ length }) => length > 0);
        const line = this.#roll(8) === 0 ? others() : (lines[this.#roll(lines.length)] ?? []);
        const messages = line.splice(0, this.#fresh.includes(line) ? 1 + this.#roll(4) : 1);
        for (const message of messages) this.#out.set(message, reader);
        const records = messages.map(({ record }) => record);
        const [first] = messages;
        const isNew = this.#fresh.includes(line);
        const onArrival = () => (isFetchingOld = false);
        isFetchingOld = first !== undefined && !isNew;
        return first && { ...first, messages, records, isNew, onArrival };
      };
      const isOver = () => !isEndless && this.#fresh.flat().length === 0 && !hasStragglers();
      process.onDeath.push(leave);
      return {
        read: (signal) => this.#read(process, signal, take, isOver),
        ack: async ({ messages }) => {
          await pause(this.#roll(3));
          for (const message of messages) {
            process.reach('acknowledging');
            if (!process.isDead) this.#out.delete(message);
          }
        },
        nack: ({ messages }) => handBack(messages),
        close: leave,
        tracking: {
          scope: this.#name,
          idsOf: ({ messages }) => messages.map(({ id }) => id),
          isNew: ({ isNew }) => isNew,
        },
        hasStragglers,
        isOngoing,
        isEndless,
      };
    });
  }

  byPosition(process = new Process(), { isOngoing = false, isEndless = false } = {}) {
    return this.#source((context) => {
      let next;
      const left = () => [...next.keys()].filter((at) => next[at] < this.#partitions[at].length);
      const take = () => {
        const partition = left()[this.#roll(left().length)];
        if (partition === undefined) return undefined;
        const from = next[partition];
        const records = this.#partitions[partition].slice(from, from + 1 + this.#roll(4));
        next[partition] += records.length;
        return { partition, from, records };
      };
      const rest = (signal) =>
        this.#read(process, signal, take, () => !isEndless && left().length === 0);
      const positions = () => this.#partitions.map((_, at) => context.position(`${at}`));
      return {
        async *read(signal) {
          next = (await Promise.all(positions())).map((position) => Number(position ?? 0));
          yield* rest(signal);
        },
        tracking: {
          scope: this.#name,
          positionOf: ({ from, records }, count = records.length) => `${from + count}`,
        },
        isOngoing,
        isEndless,
      };
    });
  }

  #source(open) {
    return connectorSource(this.#name, { batchSize: 5, flushMs: 5 }, (context) => ({
      ...open(context),
      partitionOf: ({ partition }) => `${partition}`,
      partitions: () => this.#partitions.map((_, at) => `${at}`),
    }));
  }

  async *#read(process, signal, take, isOver) {
    while (!signal.aborted && !process.isDead && !isOver()) {
      const delivery = take();
      await pause(delivery ? this.#delay() : 50);
      delivery?.onArrival?.();
      if (delivery) yield delivery;
    }
  }
}
