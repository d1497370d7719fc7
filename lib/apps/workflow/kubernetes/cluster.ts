import type * as Client from '@kubernetes/client-node';
import type { CoreV1Event, V1Job, V1Pod } from '@kubernetes/client-node';
import { Observable } from 'rxjs';
import { apiErrorOf, hasStatus } from './api-error.js';
import { ATTEMPT_LABEL } from './manifest.js';
import type { Collection, ListPage, WatchEvent } from './mirror.js';
import type { KubernetesJob } from './options.js';

const PAGE_SIZE = 500;
/** Events have no labels, so these are of every Job in the namespace. */
const REFUSALS = { fieldSelector: 'involvedObject.kind=Job,reason=FailedCreate' };

interface ClusterScope {
  readonly namespace: string;
  /** Picks this database's Jobs and pods. */
  readonly selector: string;
}

type ListQuery = Client.CoreV1ApiListNamespacedPodRequest;
type Selector = Pick<ListQuery, 'labelSelector' | 'fieldSelector'>;
type ApiCall<R> = (options: Client.ConfigurationOptions) => Promise<R>;

/** All that is asked of the API server, and so all that the role in the docs must allow. */
export class Cluster {
  readonly jobs: Collection<V1Job>;
  readonly pods: Collection<V1Pod>;
  /** A Job's status says nothing of a pod that was refused. Only an event does. */
  readonly refusals: Collection<CoreV1Event>;
  readonly #client: typeof Client;
  readonly #batch: Client.BatchV1Api;
  readonly #core: Client.CoreV1Api;
  readonly #watcher: Client.Watch;
  readonly #scope: ClusterScope;

  constructor(client: typeof Client, config: Client.KubeConfig, scope: ClusterScope) {
    this.#client = client;
    this.#batch = config.makeApiClient(client.BatchV1Api);
    this.#core = config.makeApiClient(client.CoreV1Api);
    this.#watcher = new client.Watch(config);
    this.#scope = scope;

    const { namespace, selector: labelSelector } = scope;
    const collection = <T>(
      path: string,
      selector: Selector,
      list: (query: ListQuery, options: Client.ConfigurationOptions) => Promise<ListPage<T>>,
    ): Collection<T> => ({
      page: (_continue, signal) =>
        this.#send(signal, (options) =>
          list({ namespace, ...selector, limit: PAGE_SIZE, _continue }, options),
        ),
      watch: (resourceVersion) => this.#watch(path, { ...selector, resourceVersion }),
    });
    const [batch, core] = [this.#batch, this.#core];
    const inside = `v1/namespaces/${namespace}`;
    this.jobs = collection(`/apis/batch/${inside}/jobs`, { labelSelector }, (...call) =>
      batch.listNamespacedJob(...call),
    );
    this.pods = collection(`/api/${inside}/pods`, { labelSelector }, (...call) =>
      core.listNamespacedPod(...call),
    );
    this.refusals = collection(`/api/${inside}/events`, REFUSALS, (...call) =>
      core.listNamespacedEvent(...call),
    );
  }

  /** A Job that is there already counts as made. */
  async create(job: KubernetesJob, signal: AbortSignal): Promise<void> {
    const request = { namespace: this.#scope.namespace, body: {}, fieldValidation: 'Strict' };
    const post: ApiCall<V1Job> = (options) => this.#batch.createNamespacedJob(request, options);
    try {
      // The client would drop each field that it does not know, be it new or misspelt.
      await this.#send(signal, post, JSON.stringify(job));
    } catch (error) {
      // Two Jobs that are counted against a quota at once may get a 409 too.
      if (!hasStatus(error, 409) || error.reason !== 'AlreadyExists') throw error;
    }
  }

  job(name: string, signal: AbortSignal): Promise<V1Job | undefined> {
    const request = { namespace: this.#scope.namespace, name };
    return unlessMissing(
      this.#send(signal, (options) => this.#batch.readNamespacedJob(request, options)),
    );
  }

  async podsOf(name: string, signal: AbortSignal): Promise<V1Pod[]> {
    const request = { namespace: this.#scope.namespace, labelSelector: `${ATTEMPT_LABEL}=${name}` };
    const list = await this.#send(signal, (options) =>
      this.#core.listNamespacedPod(request, options),
    );
    return list.items;
  }

  async delete(name: string, signal: AbortSignal): Promise<void> {
    // By default a Job's pods would be left running.
    const request = { namespace: this.#scope.namespace, name, propagationPolicy: 'Background' };
    await unlessMissing(
      this.#send(signal, (options) => this.#batch.deleteNamespacedJob(request, options)),
    );
  }

  async #send<R>(signal: AbortSignal, request: ApiCall<R>, body?: string): Promise<R> {
    const pass = <T>(value: T) => new this.#client.Observable(Promise.resolve(value));
    const pre = (context: Client.RequestContext) => {
      context.setSignal(signal);
      if (body !== undefined) context.setBody(body);
      return pass(context);
    };
    try {
      return await request({ middleware: [{ pre, post: pass }] });
    } catch (error) {
      throw apiErrorOf(error);
    }
  }

  #watch<T>(path: string, query: Record<string, string | undefined>): Observable<WatchEvent<T>> {
    return new Observable((subscriber) => {
      const fail = (error: unknown): void => {
        subscriber.error(apiErrorOf(error));
      };
      const onEvent = (type: string, object: T): void => {
        // The server no longer has the changes since that version.
        if (type === 'ERROR') subscriber.complete();
        else subscriber.next({ object, isDeleted: type === 'DELETED' });
      };
      const onEnd = (error: unknown): void => {
        if (error) fail(error);
        else subscriber.complete();
      };
      this.#watcher.watch(path, query, onEvent, onEnd).then((request) => {
        subscriber.add(() => {
          request.abort();
        });
      }, fail);
    });
  }
}

async function unlessMissing<R>(answer: Promise<R>): Promise<R | undefined> {
  try {
    return await answer;
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}
