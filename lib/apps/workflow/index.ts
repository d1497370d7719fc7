// What the other apps may use. What needs a database, a driver or a server is loaded on demand,
// so that a client starts without it.
export { wordRule, type BrokerOptions } from './brokers/options.js';
export { MOST_DEFINITION_BYTES } from './definition/limits.js';
export { DefinitionError } from './definition/mistakes.js';
export { planOf } from './definition/plan-of.js';
export { createWorkflowClient } from './http/client.js';
export { parsePayload } from './http/requests.js';
export { serviceUrlRule, type KubernetesOptions } from './kubernetes/options.js';
export type { InstanceQuery, PruneOptions, WorkflowApi } from './model/api.js';
export { DISMISSED_EXIT_CODE, KEY_VARIABLE, URL_VARIABLE } from './model/container-protocol.js';
export type { Resources, WorkflowDefinition } from './model/definition.js';
export { WorkflowError } from './model/errors.js';
export type { WorkflowBroker } from './model/messages.js';
export type * from './model/views.js';
export type { WorkerOptions } from './worker/options.js';

/* eslint-disable @typescript-eslint/explicit-module-boundary-types -- each has its module's type */
export const onDemand = {
  service: () => import('./service/create-service.js'),
  server: () => import('./service/serve.js'),
  worker: () => import('./worker/start-worker.js'),
  probes: () => import('./http/probes.js'),
  container: () => import('./container.js'),
  natsBroker: () => import('./brokers/nats.js'),
  redisBroker: () => import('./brokers/redis.js'),
};
