import { receiveHttp, toHttp } from 'rx-sluice/http';
import { it } from 'vitest';
import { deferred } from '../../support/flow.js';
import { expectTraceToPass } from '../../support/tracing.js';

it('passes a trace on to a receiver', () => {
  const listening = deferred();
  const source = receiveHttp({ port: 0, onListening: listening.resolve });
  return expectTraceToPass(
    listening.promise.then(({ url }) => toHttp(url)),
    source,
  );
});
