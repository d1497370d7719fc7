// The client's core. This also runs in the workflows' page, so it uses nothing of Node.
import { describe } from '../../../base/options.js';
import { outageRetry, retrying, type RetryOptions } from '../../../base/retry.js';
import { isTransient, wasNotSent } from '../../../io/http/outcome.js';
import type { Pruned, PruneOptions, WorkflowApi } from '../model/api.js';
import { WorkflowError } from '../model/errors.js';
import type { Instance } from '../model/views.js';
import { exchange } from './exchange.js';
import { WAIT_MS } from './protocol.js';

export interface WorkflowClientOptions {
  /** Where the service is served: the part before `api/`. */
  readonly url: string | URL;
  /** Sent as a bearer token. */
  readonly token?: string;
  /** For each request. 60,000 by default. */
  readonly timeoutMs?: number;
  /** How transient failures are retried. For about half a minute, by default. */
  readonly retry?: Omit<RetryOptions, 'when'>;
}

interface Sending {
  readonly query?: object;
  readonly body?: string;
  readonly signal?: AbortSignal;
  /** How long the server may hold it. */
  readonly heldMs?: number;
  readonly retry?: RetryOptions;
}

const LONGEST_SEGMENT = 1000;
/** Few enough to be deleted within a request's time. */
const PRUNED_AT_ONCE = 500;

/** A `WorkflowApi` over HTTP, whose options are taken on trust. `jsonOf` may refuse a value. */
export function remoteApi(
  options: WorkflowClientOptions,
  jsonOf: (value: unknown, what: string) => string = (value) => JSON.stringify(value),
): WorkflowApi {
  const { url: site, token, timeoutMs = 60_000 } = options;
  const base = new URL('api/', String(site).replace(/\/?$/, '/'));

  async function ask<Answer>(path: readonly string[], sending: Sending = {}): Promise<Answer> {
    const { query = {}, body, signal, heldMs = 0 } = sending;
    const url = new URL(path.map(segmentOf).join('/'), base);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    const request = { url, token, body, signal, timeoutMs: timeoutMs + heldMs };
    const retry = outageRetry({ ...options.retry, ...sending.retry }, isTransient);
    return (await retrying(() => exchange(request), retry, signal)) as Answer;
  }

  const pruneOnce = (given: PruneOptions): Promise<Pruned> =>
    // A second one could pass the caller's limit.
    ask(['prune'], { body: jsonOf(given, 'The options'), retry: { when: wasNotSent } });

  async function prune(given: PruneOptions): Promise<Pruned> {
    const { limit: most = Infinity, dryRun } = { ...given };
    if (dryRun || !(most > PRUNED_AT_ONCE)) return pruneOnce({ ...given });
    let instances = 0;
    for (let deleted = PRUNED_AT_ONCE; deleted === PRUNED_AT_ONCE && instances < most;) {
      const limit = Math.min(most - instances, PRUNED_AT_ONCE);
      deleted = (await pruneOnce({ ...given, limit })).instances;
      instances += deleted;
    }
    return { instances };
  }

  return {
    register: async (definition) =>
      ask(['workflows'], { body: jsonOf(definition, 'The workflow') }),
    workflows: () => ask(['workflows']),
    workflow: (nameOrId) => ask(['workflows', nameOrId]),
    async start(nameOrId, input, given) {
      // With a key, a start whose answer was lost can be sent again.
      const keyed = { ...given, idempotencyKey: given?.idempotencyKey ?? randomKey() };
      const fields = jsonOf(keyed, 'The options').slice(1, -1);
      const body = `{${fields},"input":${jsonOf(input ?? null, 'The input')}}`;
      return ask(['workflows', nameOrId, 'instances'], { body });
    },
    status: (id) => ask(['instances', id]),
    async wait(id, { signal } = {}) {
      let instance = await ask<Instance>(['instances', id], { signal });
      // The service is known to be there now, so any outage is waited out.
      const sending = { signal, heldMs: WAIT_MS, retry: { attempts: Infinity } };
      while (instance.status === 'running')
        instance = await ask(['instances', id, 'wait'], sending);
      return instance;
    },
    cancel: (id) => ask(['instances', id, 'cancel'], { body: '{}' }),
    // A second one could run jobs a third time.
    retry: (id) => ask(['instances', id, 'retry'], { body: '{}', retry: { when: wasNotSent } }),
    results: (id, vertex) => ask(['instances', id, 'results'], { query: { vertex } }),
    instances: (query) => ask(['instances'], { query }),
    jobs: (id, query) => ask(['instances', id, 'jobs'], { query }),
    job: (id) => ask(['jobs', id]),
    logs: (id) => ask(['jobs', id, 'logs']),
    holdups: (id) => ask(['instances', id, 'holdups']),
    audit: (query) => ask(['audit'], { query }),
    workers: () => ask(['workers']),
    prune,
    health: () => ask(['health']),
  };
}

function segmentOf(id: unknown): string {
  if (typeof id !== 'string' || id === '') {
    throw new WorkflowError('invalid', `A name or id is a non-empty string, not ${describe(id)}.`);
  }
  // No URL can hold these, and no name or id is like them.
  if (/^\.\.?$|\p{Surrogate}/u.test(id) || id.length > LONGEST_SEGMENT) {
    throw new WorkflowError('not-found', `Nothing has the name or id ${describe(id)}.`);
  }
  return encodeURIComponent(id);
}

// A page that is served without TLS has no `crypto.randomUUID`.
export const randomKey = (): string =>
  Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join('-');
