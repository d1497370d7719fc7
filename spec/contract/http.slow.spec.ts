import { json } from 'node:stream/consumers';
import { setTimeout as wait } from 'node:timers/promises';
import { receiveHttp, toHttp } from 'rx-sluice/http';
import { sinkChecks, sourceChecks } from 'rx-sluice/testing';
import { defer } from 'rxjs';
import { deferred } from '../support/flow.js';
import { serve } from '../support/http.js';
import { describeContract, SILENCE_MS } from './suite.js';

const batchSize = 4;

/** The same URL, over the check's link. */
async function urlVia(via, url) {
  const { hostname: host, port } = new URL(url);
  return Object.assign(new URL(url), { port: (await via({ host, port: Number(port) })).port }).href;
}

/** Senders that each post a batch at a time, and post it again after a 429. */
const withSenders = (senders, options) => (records) => {
  const acknowledged = new Set();
  let listening;
  let sending;
  let link;
  let patience;
  const onListening = ({ url }) => listening.resolve(url);
  const receive = (own) =>
    defer(() => ((listening = deferred()), receiveHttp({ port: 0, onListening, ...own })));

  async function post(url, batch) {
    try {
      const signal = patience && AbortSignal.timeout(3 * patience);
      const headers = { 'idempotency-key': String(batch[0].id) };
      const response = await fetch(url, {
        method: 'POST',
        headers,
        body: JSON.stringify(batch),
        signal,
      });
      await response.text();
      return response.status;
    } catch (error) {
      if (error.name === 'TimeoutError') return 'silence';
      throw error;
    }
  }

  async function send(url, unsent, signal) {
    for (let batch; !signal.aborted && (batch = unsent.splice(0, batchSize)).length > 0;) {
      const status = await post(url, batch);
      if (status === 200) for (const { id } of batch) acknowledged.add(id);
      else if (status === 429 || status === 'silence') await wait(2, unsent.unshift(...batch));
      else return;
    }
  }

  return {
    source: receive({ batchSize, ...options }),
    launch: (via, bodyTimeoutMs) => (
      (link = via),
      (patience = bodyTimeoutMs),
      receive({ flushMs: 1, bodyTimeoutMs })
    ),
    async feed(signal) {
      const url = link ? await urlVia(link, await listening.promise) : await listening.promise;
      const unsent = records.filter(({ id }) => !acknowledged.has(id));
      const all = Array.from({ length: senders }, () => send(url, unsent, signal));
      signal.addEventListener('abort', () => (sending = Promise.allSettled(all)));
      await Promise.all(all);
    },
    // Once the run is stopping, an answer may still be on its way to its sender.
    acknowledged: async () => (await sending, acknowledged),
  };
};

const subject = {
  batchSize,
  holds: 20,
  endless: true,
  acknowledges: true,
  badOptions: { port: () => receiveHttp({ port: -1 }) },
};

describeContract(sourceChecks, {
  'receiveHttp, one sender': {
    ...subject,
    commits: true,
    open: withSenders(1),
    faults: { silenceMs: SILENCE_MS, wholeAcks: true },
  },
  'receiveHttp, more senders than it has room for': {
    ...subject,
    order: 'none',
    open: withSenders(8, { maxPendingRecords: 16 }),
  },
});

describeContract(sinkChecks, {
  toHttp: {
    holds: 30,
    faults: { silenceMs: SILENCE_MS, wholeWrites: true },
    badOptions: { format: () => toHttp('http://127.0.0.1/', { format: 'xml' }) },
    async open() {
      const stored = [];
      const { url, close } = await serve(async (request, response) => {
        stored.push(...(await json(request).catch(() => [])));
        response.end();
      });
      const launch = async (via, timeoutMs) => toHttp(await urlVia(via, url), { timeoutMs });
      return { sink: toHttp(url), launch, stored: () => stored, close };
    },
  },
});
