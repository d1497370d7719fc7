// Durable graphs of jobs: definitions, the service, workers, and the HTTP server and client.
export { defineWorkflow } from '../apps/workflow/definition/define-workflow.js';
export { createWorkflowService } from '../apps/workflow/service.js';
export type { WorkflowService, WorkflowServiceOptions } from '../apps/workflow/service.js';
export { WorkflowError, type WorkflowErrorCode } from '../apps/workflow/errors.js';

export type { Actor, ActorContext, Actors } from '../apps/workflow/actor.js';
export type { AlertOptions } from '../apps/workflow/alerts.js';
export type { AuditQuery, InstanceQuery, JobQuery, PageQuery } from '../apps/workflow/api.js';
export type { StartOptions, WaitOptions, WorkflowApi } from '../apps/workflow/api.js';
export type {
  TypedTrigger,
  TypedVertex,
  TypedWorkflow,
} from '../apps/workflow/definition/define-workflow.js';
export type {
  ExecutorName,
  Resources,
  ScheduleDefinition,
  TriggerDefinition,
  VertexDefinition,
  WorkflowDefinition,
} from '../apps/workflow/definition/definition.js';
export type { Amounts } from '../apps/workflow/definition/plan.js';
export type { Json } from '../apps/workflow/json.js';
export type { WorkflowLimits } from '../apps/workflow/limits.js';
export type { Offer, WorkflowBroker } from '../apps/workflow/messages.js';
export type {
  Alert,
  AuditEntry,
  Instance,
  InstanceStatus,
  InstanceSummary,
  JobStatus,
  JobSummary,
  Page,
  WorkerSummary,
  Workflow,
  WorkflowJob,
  WorkflowSummary,
} from '../apps/workflow/views.js';

export { createWorkflowClient } from '../apps/workflow/http/client.js';
export { HttpError } from '../io/http/http-error.js';
export { serveWorkflows, type ServeWorkflowsOptions } from '../apps/workflow/http/serve.js';
export type { WorkflowClientOptions } from '../apps/workflow/http/remote-api.js';

export { createWorkflowWorker } from '../apps/workflow/worker/create-worker.js';
export type { WorkflowWorkerOptions } from '../apps/workflow/worker/create-worker.js';
export type { WorkerOptions } from '../apps/workflow/worker/options.js';
export type { CloseWorkerOptions, WorkflowWorker } from '../apps/workflow/worker/worker.js';

export type { KubernetesAttempt, KubernetesJob } from '../apps/workflow/kubernetes/options.js';
export type { KubernetesOptions } from '../apps/workflow/kubernetes/options.js';
