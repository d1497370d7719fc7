import type { IncomingMessage } from 'node:http';
import { after } from '../../../base/clock.js';
import { bearerOf } from '../../../io/http/bearer.js';
import { Refusal, sendJson } from '../../../io/http/reply.js';
import type { Route, Routes } from '../../../io/http/routes.js';
import { GONE, PROTOCOL_VERSION } from '../model/container-protocol.js';
import { keyOf, type Assignment, type AttemptId, type ClusterWork } from '../model/messages.js';
import { readReport } from './read-report.js';

/** How long one reading of the running attempts answers all containers. */
const FRESH_MS = 1000;

function unlessGone<T>(found: T | undefined): T {
  if (found === undefined) throw new Refusal(GONE, 'This attempt has ended.');
  return found;
}

/** Finds a running attempt without reading its input, which may be large. */
function finder(work: ClusterWork): (id: AttemptId) => Promise<Assignment> {
  let running: Promise<Map<string, Assignment>> | undefined;
  const read = async (): Promise<Map<string, Assignment>> => {
    try {
      return new Map((await work.running()).map((one) => [keyOf(one), one]));
    } finally {
      after(FRESH_MS, () => (running = undefined), { isBackground: true });
    }
  };
  // It may have begun since that reading.
  return async (id) =>
    unlessGone((await (running ??= read())).get(keyOf(id)) ?? (await work.orderOf(id)));
}

/** What containers call. A key opens these for one attempt, and nothing else. */
export function attemptRoutes(work: ClusterWork): Routes {
  const find = finder(work);

  const route = (
    method: Route['method'],
    answer: (id: AttemptId, request: IncomingMessage) => Promise<object>,
  ): Route => ({
    method,
    isPublic: true,
    async answer(request, response, { params: { jobId = '', attempt = '' } }) {
      if (!/^[1-9]\d{0,8}$/.test(attempt)) throw new Refusal(404, 'Attempts count from 1.');
      const id = { jobId, attempt: Number(attempt) };
      bearerOf(request, { key: work.keyOf(id) });
      sendJson(response, 200, await answer(id, request));
    },
  });

  return {
    '/api/attempts/:jobId/:attempt': route('GET', async (id) => {
      await find(id);
      return {};
    }),
    '/api/attempts/:jobId/:attempt/order': route('GET', async (id) => ({
      version: PROTOCOL_VERSION,
      takesLog: true,
      order: unlessGone(await work.orderOf(id)),
    })),
    '/api/attempts/:jobId/:attempt/reports': route('POST', async (id, request) => {
      const { limits } = await find(id);
      await work.report({ kind: 'attempt', ...id, ...(await readReport(request, limits)) });
      return {};
    }),
  };
}
