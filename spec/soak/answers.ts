// The plain computation: one pass over the records in order, with no code of the package or of the pipelines.
import { TIMES } from './records.js';

const { sizeMs, gapMs, withinMs } = TIMES;
const TOTALS_OF = { orders: 'totals', clicks: 'clicks', changes: 'history' };

function listIn(lists, key) {
  if (!lists.has(key)) lists.set(key, []);
  return lists.get(key);
}

/** Calls `expect` with each row that an output must get. It keeps only the keys and the times that are still open. */
export function answers(expect: (output: string, row: object) => void) {
  const totals = new Map();
  const [windows, sessions, meetings] = [new Map(), new Map(), new Map()];

  function addUp({ id, input, key, cents, kind }) {
    // A deleted row leaves only its key.
    if (input === 'changes' && kind === 'last') [id, cents] = [-key, 0];
    const before = totals.get(`${input} ${key}`);
    const row = { id, key, previous: before?.id, total: (before?.total ?? 0) + cents };
    if (kind === 'last') totals.delete(`${input} ${key}`);
    else totals.set(`${input} ${key}`, row);
    expect(TOTALS_OF[input], row);
  }

  function expectPair(...records) {
    const order = records.find(({ input }) => input === 'orders');
    const payment = records.find(({ input }) => input === 'payments');
    const ids = { order_id: order?.id, payment_id: payment?.id };
    expect('pairs', { ...ids, key: records[0].key, cents: order?.cents, paid: payment?.cents });
  }

  function meet(record) {
    const others = listIn(meetings, record.key);
    const one = { ...record, hasMet: false };
    for (const other of others) {
      if (other.input === one.input || Math.abs(other.at - one.at) > withinMs) continue;
      one.hasMet = other.hasMet = true;
      expectPair(one, other);
    }
    others.push(one);
  }

  function closeWindows(horizon: number) {
    for (const [name, orders] of windows) {
      const [{ key, at }, cents] = [orders[0], orders.map((order) => order.cents)];
      const start = at - (at % sizeMs);
      if (start + sizeMs > horizon) continue;
      const total = cents.reduce((sum, one) => sum + one);
      const values = { count: cents.length, total, most: Math.max(...cents) };
      expect('windows', { key, start, until: start + sizeMs, ...values });
      windows.delete(name);
    }
  }

  /** A key's orders are a wave apart, so they come in the order of their times. */
  function closeSessions(horizon: number) {
    for (const [key, orders] of sessions) {
      for (let count = 1; count <= orders.length; count++) {
        const until = orders[count - 1].at + gapMs;
        if (until > horizon || orders[count]?.at < until) continue;
        const session = orders.splice(0, count);
        const digest = session.reduce((sum, { cents }) => (31 * sum + cents) % 1_000_003, 0);
        expect('sessions', { key, start: session[0].at, until, count, digest });
        count = 0;
      }
      if (orders.length === 0) sessions.delete(key);
    }
  }

  function closeMeetings(horizon: number) {
    const isOpen = ({ at }) => at + withinMs >= horizon;
    for (const [key, records] of meetings) {
      for (const one of records) if (!isOpen(one) && !one.hasMet) expectPair(one);
      if (records.some(isOpen)) meetings.set(key, records.filter(isOpen));
      else meetings.delete(key);
    }
  }

  return {
    add(record) {
      const { id, input, key, cents, at, kind } = record;
      if (kind === 'void') return;
      if (input in TOTALS_OF) addUp(record);
      if (input === 'orders' || input === 'payments') meet(record);
      if (input === 'orders') {
        listIn(windows, `${key} ${Math.floor(at / sizeMs)}`).push(record);
        listIn(sessions, key).push(record);
      }
      if (input !== 'tasks') return;
      // The stage that must reject a bad record is named after its kind.
      if (['garbled', 'poison', 'refused'].includes(kind)) expect('letters', { id, stage: kind });
      else expect('tasks', { id, cents });
    },

    /** No later record happens before `horizon`. */
    closeUpTo(horizon: number) {
      closeWindows(horizon);
      closeSessions(horizon);
      closeMeetings(horizon);
    },
  };
}
