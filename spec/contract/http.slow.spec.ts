import { json } from 'node:stream/consumers';
import { setTimeout as wait } from 'node:timers/promises';
import { receiveHttp, toHttp } from 'rx-sluice/http';
import { sinkChecks, sourceChecks } from 'rx-sluice/testing';
import { defer } from 'rxjs';
import { deferred } from '../support/flow.js';
import { serve } from '../support/http.js';
import { describeContract } from './suite.js';

const batchSize = 4;

/** Senders that each post a batch at a time, and post it again after a 429. */
const withSenders = (senders, options) => (records) => {
  const acknowledged = new Set();
  let listening;
  let sending;
  const onListening = ({ url }) => listening.resolve(url);
  const source = receiveHttp({ port: 0, batchSize, onListening, ...options });

  async function send(url, unsent, signal) {
    for (let batch; !signal.aborted && (batch = unsent.splice(0, batchSize)).length > 0;) {
      const response = await fetch(url, { method: 'POST', body: JSON.stringify(batch) });
      await response.text();
      if (response.ok) for (const { id } of batch) acknowledged.add(id);
      else if (response.status === 429) await wait(2, unsent.unshift(...batch));
      else return;
    }
  }

  return {
    source: defer(() => ((listening = deferred()), source)),
    async feed(signal) {
      const url = await listening.promise;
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
  'receiveHttp, one sender': { ...subject, open: withSenders(1) },
  'receiveHttp, more senders than it has room for': {
    ...subject,
    order: 'none',
    open: withSenders(8, { maxPendingRecords: 16 }),
  },
});

describeContract(sinkChecks, {
  toHttp: {
    holds: 30,
    badOptions: { format: () => toHttp('http://127.0.0.1/', { format: 'xml' }) },
    async open() {
      const stored = [];
      const { url, close } = await serve(async (request, response) => {
        stored.push(...(await json(request).catch(() => [])));
        response.end();
      });
      return { sink: toHttp(url), stored: () => stored, close };
    },
  },
});
