// A source and a sink that meet the fault checks, and each with a flaw that one check must find.
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { json } from 'node:stream/consumers';
import { pull, sink } from 'rx-sluice';
import { connectorSource, retrying } from 'rx-sluice/connector';
import { sinkChecks, sourceChecks, verifyContract } from 'rx-sluice/testing';
import { defer, EMPTY, identity, map, pipe } from 'rxjs';
import { describe, it } from 'vitest';
import { serve } from '../support/http.js';
import { itReports } from './suite.js';

const silenceMs = 400;
const retry = { attempts: 3, delayMs: 1 };
const FAULT_CHECKS = /large records|slow|silent link|killed|holds up/;

/** A server that answers JSON with JSON, and clients of it. `timeout` says what theirs measures. */
async function openServer(answer, { timeout = 'silence', bypassesLink = false }) {
  const { server, close } = await serve((asked, response) =>
    json(asked).then(
      (body) => response.end(JSON.stringify(answer(body) ?? null)),
      () => response.destroy(),
    ),
  );
  const address = { host: '127.0.0.1', port: server.address().port };
  async function connect(via, ms) {
    const target = bypassesLink ? address : await via(address);
    const agent = new Agent({ keepAlive: true });
    return async (body) => {
      const signal = timeout === 'duration' ? AbortSignal.timeout(ms) : undefined;
      const asking = request({ ...target, agent, method: 'POST', signal });
      if (timeout === 'silence' && ms) asking.setTimeout(ms, () => asking.destroy());
      const [response] = await once(
        asking.on('error', identity).end(JSON.stringify(body)),
        'response',
      );
      return json(response);
    };
  }
  return { connect, close };
}

const sourceWith = (flaw) => async (records) => {
  const acknowledged = new Set();
  const sent = new Set();
  let queue;
  const { connect, close } = await openServer(({ ack, from, count }) => {
    if (ack) return void ack.forEach((id) => acknowledged.add(id));
    const due = queue.slice(from, from + count);
    for (const { id } of due) sent.add(id);
    return due;
  }, flaw);

  async function launch(via, ms) {
    const call = await connect(via, ms);
    const ask = (body) => retrying(() => call(body), retry);
    const ack = (finished) => ask({ ack: finished.map(({ id }) => id) });
    const [unfinished, fresh] = [true, false].map((wasSent) =>
      records.filter(({ id }) => !acknowledged.has(id) && sent.has(id) === wasSent),
    );
    queue = flaw.resume?.(unfinished, fresh) ?? [...unfinished, ...fresh];
    const source = connectorSource('source', {}, ({ wanted }) => ({
      async *read() {
        for (let from = 0; from < queue.length;) {
          const read = await ask({ from, count: flaw.readSize ?? wanted() });
          from += read.length;
          yield { records: read };
        }
      },
      ack: (delivery) => ack(delivery.records),
      ackPart: flaw.acksWhole
        ? undefined
        : (delivery, indexes) => ack(indexes.map((index) => delivery.records[index])),
    }));
    return source.pipe(flaw.operator ?? identity);
  }
  return { source: EMPTY, launch, acknowledged: () => acknowledged, close };
};

const sinkWith = (flaw) => async () => {
  const stored = [];
  const { connect, close } = await openServer((batch) => void stored.push(...batch), flaw);
  async function launch(via, ms) {
    const call = await connect(via, ms);
    const write = (batch) => (flaw.write ?? ((send) => send(batch)))(call, batch);
    const erasing = (source) => defer(() => ((stored.length = 0), source));
    return pipe(flaw.erases ? erasing : identity, sink(write, { retry, prefetch: flaw.prefetch }));
  }
  return { sink: identity, launch, stored: () => stored, close };
};

const withoutText = (batch) => batch.map(({ id, key }) => ({ id, key }));
const faultChecksOf = (checks) => checks.filter(({ name }) => FAULT_CHECKS.test(name));

describe('the fault checks of a source', () => {
  const sound = { holds: 0, acknowledges: true, faults: { silenceMs } };

  it('pass a sound one', () =>
    verifyContract(faultChecksOf(sourceChecks({ ...sound, open: sourceWith({}) }))));

  itReports(sourceChecks, sound, {
    'reads a thousand records, however large': {
      open: sourceWith({ readSize: 1000 }),
      only: /large records/,
      rules: [1],
      says: /It held \d+ records of 1 MB/,
    },
    'leaves out the text': {
      open: sourceWith({ operator: map(withoutText) }),
      only: /large records/,
      rules: [1],
      says: /Records lack their text/,
    },
    'times out a read that is still arriving': {
      open: sourceWith({ timeout: 'duration' }),
      only: /slow link/,
      rules: [3],
      says: /aborted/,
    },
    'waits for ever on a silent connection': {
      open: sourceWith({ timeout: 'nothing' }),
      only: /silent link/,
      faults: { silenceMs: 1 },
      timeoutMs: 1000,
      rules: [3],
      says: /Gave up after \d+ ms, waiting for the run to end/,
    },
    'skips what a killed reader left': {
      open: sourceWith({ resume: (_unfinished, fresh) => fresh }),
      only: /killed/,
      rules: [5],
      says: /Records did not come again: 23, 24/,
    },
    'takes up what a killed reader left only after newer records': {
      open: sourceWith({ resume: (unfinished, fresh) => [...fresh, ...unfinished] }),
      only: /killed/,
      rules: [5],
      says: /Record \d+ came after record 1999/,
    },
    'reads a thousand records, however slow their work': {
      open: sourceWith({ readSize: 1000 }),
      only: /slow stage/,
      rules: [6],
      says: /The drain had \d+ records left: \d+ s of work/,
    },
    'acknowledges only whole reads': {
      open: sourceWith({ acksWhole: true }),
      only: /holds up/,
      faults: { silenceMs: 100 },
      timeoutMs: 1000,
      rules: [6],
      says: /waiting for \d+ finished records to be acknowledged/,
    },
    'goes round the link': {
      open: sourceWith({ bypassesLink: true }),
      only: /link|killed/,
      rules: [3, 5],
      says: /Nothing crossed the link/,
    },
    'has a server, but states no silenceMs': {
      open: sourceWith({}),
      faults: {},
      only: /killed/,
      rules: [5],
      says: /faults must give silenceMs/,
    },
    'has no launch': {
      open: (records) => ({ source: pull(records) }),
      only: FAULT_CHECKS,
      rules: [1, 3, 5, 6],
      says: /open\(\) must give launch\(\)/,
    },
  });
});

describe('the fault checks of a sink', () => {
  const sound = { holds: 30, faults: { silenceMs, wholeWrites: true } };

  it('pass a sound one', () =>
    verifyContract(faultChecksOf(sinkChecks({ ...sound, open: sinkWith({}) }))));

  itReports(sinkChecks, sound, {
    'queues a thousand batches, however large or slow': {
      open: sinkWith({ prefetch: 1000 }),
      only: /large records|drained on a slow link/,
      rules: [1, 6],
      says: /It held 44 records of 1 MB[^]*The drain had \d+ records left/,
    },
    'leaves out the text': {
      open: sinkWith({ write: (send, batch) => send(withoutText(batch)) }),
      only: /large records/,
      rules: [1],
      says: /Records lack their text/,
    },
    'sends all records at once, and again those that take long': {
      open: sinkWith({
        timeout: 'duration',
        write: (send, batch) => Promise.all(batch.map((record) => send([record]))),
      }),
      faults: { silenceMs },
      only: /slow link, stores/,
      rules: [3],
      says: /aborted|stored too often/,
    },
    'waits for ever on a silent connection': {
      open: sinkWith({ timeout: 'nothing' }),
      only: /silent link/,
      faults: { silenceMs: 1 },
      timeoutMs: 1000,
      rules: [3],
      says: /Gave up after \d+ ms, waiting for the run to end/,
    },
    'starts afresh in each run': {
      open: sinkWith({ erases: true }),
      only: /killed/,
      rules: [5],
      says: /Records are gone after a restart: 0, 1/,
    },
  });
});
