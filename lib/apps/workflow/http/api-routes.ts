import type { IncomingMessage, ServerResponse } from 'node:http';
import { after } from '../../../base/clock.js';
import { OptionError } from '../../../base/errors.js';
import { checkArgument, whole } from '../../../base/options.js';
import { Refusal, sendJson } from '../../../io/http/reply.js';
import type { Route, Routes } from '../../../io/http/routes.js';
import type { PruneOptions, StartOptions, WorkflowApi } from '../model/api.js';
import type { WorkflowDefinition } from '../model/definition.js';
import { WorkflowError } from '../model/errors.js';
import type { WorkflowLimits } from '../model/limits.js';
import type { Instance } from '../model/views.js';
import { STATUS_OF_CODE, WAIT_MS, type ErrorBody } from './protocol.js';
import { definitionIn, fieldsIn, queryOf } from './requests.js';

/** The part of a `WorkflowService` that is served. */
export interface ServedService extends WorkflowApi {
  readonly as: (name: string) => WorkflowApi;
  readonly limits: WorkflowLimits;
}

interface Asked {
  /** The service, acting in the caller's name. */
  readonly api: WorkflowApi;
  readonly id: string;
  readonly query: Record<string, unknown>;
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
}

const LONGEST_WAIT_MS = 300_000;
const PAGE = ['after', 'limit'];
const PRUNING = ['olderThanMs', 'workflow', 'status', 'limit', 'dryRun'];

/** A route for each method of `WorkflowApi`. */
export function apiRoutes(service: ServedService): Routes {
  const route =
    (method: Route['method']) =>
    (act: (asked: Asked) => Promise<object>, parameters: readonly string[] = []): Route => ({
      method,
      async answer(request, response, { params: { id = '' }, query: given, caller }) {
        try {
          const query = queryOf(given, parameters);
          sendJson(
            response,
            200,
            await act({ api: service.as(caller), id, query, request, response }),
          );
        } catch (error) {
          const body = refusalOf(error);
          if (!body) throw error;
          sendJson(response, STATUS_OF_CODE[body.code], body);
        }
      },
    });
  const [get, post] = [route('GET'), route('POST')];
  const change = (action: 'cancel' | 'retry'): Route =>
    post(async ({ api, id, request }) => {
      await fieldsIn(request, []);
      return api[action](id);
    });

  return {
    '/api/workflows': [
      get(({ api }) => api.workflows()),
      post(async ({ api, request }) =>
        api.register((await definitionIn(request)) as WorkflowDefinition),
      ),
    ],
    '/api/workflows/:id': get(({ api, id }) => api.workflow(id)),
    '/api/workflows/:id/instances': post(async ({ api, id, request }) => {
      const { maxPayloadBytes } = service.limits;
      const body = await fieldsIn(request, ['input', 'idempotencyKey'], maxPayloadBytes);
      const { input, ...options } = body as StartOptions & { readonly input?: unknown };
      return api.start(id, input, options);
    }),
    '/api/instances': get(
      ({ api, query }) => api.instances(query),
      ['workflow', 'status', ...PAGE],
    ),
    '/api/instances/:id': get(({ api, id }) => api.status(id)),
    '/api/instances/:id/wait': get(waitAWhile, ['timeoutMs']),
    '/api/instances/:id/cancel': change('cancel'),
    '/api/instances/:id/retry': change('retry'),
    '/api/instances/:id/results': get(
      ({ api, id, query }) => api.results(id, query.vertex as string),
      ['vertex'],
    ),
    '/api/instances/:id/jobs': get(
      ({ api, id, query }) => api.jobs(id, query),
      ['vertex', 'status', ...PAGE],
    ),
    '/api/instances/:id/holdups': get(({ api, id }) => api.holdups(id)),
    '/api/jobs/:id': get(({ api, id }) => api.job(id)),
    '/api/jobs/:id/logs': get(({ api, id }) => api.logs(id)),
    '/api/audit': get(
      ({ api, query }) => api.audit(query),
      ['workflow', 'instanceId', 'jobId', 'newestFirst', 'withoutJobs', ...PAGE],
    ),
    '/api/workers': get(({ api }) => api.workers()),
    '/api/prune': post(async ({ api, request }) =>
      api.prune((await fieldsIn(request, PRUNING)) as unknown as PruneOptions),
    ),
    '/api/health': get(({ api }) => api.health()),
  };
}

/** Gives the instance once it has ended, or as it stands when the time is up. */
async function waitAWhile({ api, id, query, response }: Asked): Promise<Instance> {
  const { timeoutMs = WAIT_MS } = query;
  checkArgument('wait', 'timeoutMs', timeoutMs, whole(0, LONGEST_WAIT_MS));
  const over = new AbortController();
  const stop = (): void => {
    over.abort();
  };
  const timer = after(Number(timeoutMs), stop);
  response.once('close', stop);
  try {
    return await api.wait(id, { signal: over.signal });
  } catch (error) {
    if (response.destroyed) throw new Refusal(408, 'The client has left.');
    if (over.signal.aborted) return await api.status(id);
    throw error;
  } finally {
    timer.unsubscribe();
  }
}

/** `undefined` unless the fault lies in what was asked. */
function refusalOf(error: unknown): Required<ErrorBody> | undefined {
  if (error instanceof WorkflowError) return { error: error.message, code: error.code };
  if (error instanceof OptionError) return { error: error.message, code: 'invalid' };
  if (!(error instanceof Refusal)) return undefined;
  if (error.status === 400) return { error: error.message, code: 'invalid' };
  return error.status === 413 ? { error: error.message, code: 'too-large' } : undefined;
}
