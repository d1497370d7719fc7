import fc from 'fast-check';
import { expect, test } from 'vitest';
import { confirmedWrite } from '../../../../lib/io/connector/confirmed.js';
import { BrokerAway } from '../../../../lib/io/connector/inbox.js';

const { signal } = new AbortController();
const MIB = 2 ** 20;
const large = Buffer.alloc(5 * MIB);

const batches = fc
  .array(
    fc.record({ key: fc.nat(3), bytes: fc.constantFrom(0, MIB, 5 * MIB), isBad: fc.boolean() }),
  )
  .map((records) => records.map((record, id) => ({ ...record, id })));

test("whatever a broker refuses for now, each record is stored once, in its key's order, or rejected", () =>
  fc.assert(
    fc.asyncProperty(
      batches,
      fc.array(fc.boolean()),
      fc.integer({ min: 1, max: 9 }),
      async (batch, refusals, most) => {
        const stored = [];
        const write = confirmedWrite({
          messageOf: (record) => ({ record, data: large.subarray(0, record.bytes) }),
          key: ({ key }) => key,
          window: () => most,
          async send(window) {
            const bytes = window.reduce((sum, { message }) => sum + message.data.length, 0);
            expect(window.length === 1 || (window.length <= most && bytes <= 4 * MIB)).toBe(true);
            for (const one of window) {
              if (refusals.shift()) continue;
              one.outcome = one.message.record.isBad ? { fault: 'bad' } : 'confirmed';
              if (one.outcome === 'confirmed') stored.push(one.message.record);
            }
            if (window.some(({ outcome }) => !outcome)) throw new BrokerAway('full');
          },
        });
        let error = new BrokerAway('first');
        for (let attempt = 1; error instanceof BrokerAway; attempt++) {
          error = await write(batch, { signal, attempt }).catch((failure) => failure);
        }
        const byKey = (records) => records.toSorted((a, b) => a.key - b.key);
        expect(byKey(stored)).toEqual(byKey(batch.filter(({ isBad }) => !isBad)));
        expect(new Set(error?.rejected.keys())).toEqual(
          new Set(batch.filter(({ isBad }) => isBad).map(({ id }) => id)),
        );
      },
    ),
  ));
