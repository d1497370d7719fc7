// Durable graphs of jobs: definitions, the service, workers, and the HTTP server and client.
export * from '../apps/workflow/definition/define-workflow.js';
export { createWorkflowService } from '../apps/workflow/service/create-service.js';
export type {
  WorkflowService,
  WorkflowServiceOptions,
} from '../apps/workflow/service/create-service.js';
export { WorkflowError, type WorkflowErrorCode } from '../apps/workflow/model/errors.js';

export type * from '../apps/workflow/model/actor.js';
export type { AlertOptions } from '../apps/workflow/service/alerts.js';
export type * from '../apps/workflow/model/api.js';
export type * from '../apps/workflow/model/definition.js';
export type { Amounts } from '../apps/workflow/model/plan.js';
export type { Json } from '../apps/workflow/model/json.js';
export type { WorkflowLimits } from '../apps/workflow/model/limits.js';
export type { LogLine } from '../apps/workflow/model/log-tail.js';
export type { Offer, WorkflowBroker } from '../apps/workflow/model/messages.js';
export type {
  Alert,
  AttemptLog,
  AuditEntry,
  Holdup,
  Instance,
  InstanceStatus,
  InstanceSummary,
  JobStatus,
  JobSummary,
  Page,
  WorkerSummary,
  Workflow,
  WorkflowHealth,
  WorkflowJob,
  WorkflowOutage,
  WorkflowSummary,
} from '../apps/workflow/model/views.js';

export { createWorkflowClient } from '../apps/workflow/http/client.js';
export { HttpError } from '../io/http/http-error.js';
export { serveWorkflows, type ServeWorkflowsOptions } from '../apps/workflow/service/serve.js';
export type { WorkflowClientOptions } from '../apps/workflow/http/remote-api.js';

export { createWorkflowWorker } from '../apps/workflow/worker/start-worker.js';
export type { WorkflowWorkerOptions } from '../apps/workflow/worker/start-worker.js';
export type { WorkerOptions } from '../apps/workflow/worker/options.js';
export type { CloseWorkerOptions, WorkflowWorker } from '../apps/workflow/worker/worker.js';

export type { KubernetesAttempt, KubernetesJob } from '../apps/workflow/kubernetes/options.js';
export type { KubernetesOptions } from '../apps/workflow/kubernetes/options.js';
