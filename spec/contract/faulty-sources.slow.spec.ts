import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { pull } from 'rx-sluice';
import { sourceChecks } from 'rx-sluice/testing';
import { from, tap } from 'rxjs';
import { describe, onTestFinished } from 'vitest';
import { leakingTimer, recursing } from './faults.js';
import { itReports } from './suite.js';

const giving = (make) => (records) => ({ source: make(records) });

const acknowledging = (make) => ({
  acknowledges: true,
  open(records) {
    const acknowledged = new Set();
    const ack = ({ id }) => acknowledged.add(id);
    return { source: make(records, ack), acknowledged: () => acknowledged };
  },
});

describe('the checks of a source', () => {
  itReports(
    sourceChecks,
    { holds: 0 },
    {
      'fetches further ahead than it says': {
        open(records) {
          let fetched = 0;
          const fetchAhead = tap(({ id }) => (fetched = id + 20));
          return { source: pull(records).pipe(fetchAhead), fetched: () => fetched };
        },
        rules: [1],
        says: /It read \d+ records ahead, but holds 0/,
      },
      'reads on from a slow server, given quietMs': {
        open: giving((records) =>
          from(
            (async function* () {
              yield* records.slice(0, 2);
              await sleep(40);
              yield* records.slice(2);
            })(),
          ),
        ),
        quietMs: 200,
        only: /rule 1/,
        rules: [1],
        says: /It read \d+ records ahead/,
      },
      'cannot be paused': {
        open: giving(from),
        rules: [1, 6, 7, 8],
        says: /items came out while a timer that was due could not fire/,
      },
      'loses its last record': {
        open: giving((records) => pull(records.slice(0, -1))),
        rules: [3, 9],
        says: /Records were not emitted: \d+\./,
      },
      'swaps two records': {
        open: giving(([first, second, ...rest]) => pull([second, first, ...rest])),
        rules: [4],
        says: /Record 0 came after record 1/,
      },
      'acknowledges as it emits': {
        ...acknowledging((records, ack) => pull(records).pipe(tap(ack))),
        rules: [5],
        says: /were acknowledged before they were finished/,
      },
      'never acknowledges': {
        ...acknowledging((records) => pull(records)),
        rules: [5, 6],
        says: /were finished, but not acknowledged/,
      },
      'reads on through a drain': {
        open: giving((records) => pull(records, { onDrain: () => undefined })),
        rules: [6],
        says: /It read on to the end of its input/,
      },
      'leaves a timer running': {
        open: giving((records) => pull(records).pipe(leakingTimer)),
        only: /aborted before its first record/,
        timeoutMs: 1000,
        rules: [7],
        says: /keeps the process alive: Timeout/,
      },
      'leaves a port open': {
        open: giving((records) =>
          pull(async function* () {
            const server = createServer().listen(0, '127.0.0.1');
            onTestFinished(() => void server.close());
            await once(server, 'listening');
            yield* records;
          }),
        ),
        only: /aborted in a stall/,
        timeoutMs: 1000,
        rules: [7],
        says: /keeps the process alive: TCPSERVERWRAP/,
      },
      'emits by recursion': {
        open: giving((records) => pull(records).pipe(recursing)),
        rules: [8],
        says: /The stack grew to over 400 calls/,
      },
      'shares its cursor among subscriptions': {
        open(records) {
          let cursor = 0;
          function* read() {
            while (cursor < records.length) yield records[cursor++];
          }
          return { source: pull(read) };
        },
        rules: [9],
        says: /Records did not come again: 0, 1/,
      },
    },
  );
});
