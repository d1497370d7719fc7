import { sql } from 'kysely';
import { wallTime } from '../../../base/clock.js';
import type { AddressedOrder, WorkerOrder } from '../model/messages.js';
import type { PlannedVertex } from '../model/plan.js';
import type { Alert, JobStatus } from '../model/views.js';
import type { JoinEntry } from '../store/inputs.js';
import { storable, type StoreSession } from '../store/session.js';
import * as tables from '../store/tables.js';
import type { InstanceRow, JobRow, MetaRow, WorkerRow } from '../store/tables.js';
import { Tracked } from '../store/tracked.js';
import type { PlanCache } from './plan-cache.js';
import { BROKER, SERVICE, type ServiceSettings } from './settings.js';

const ADD_UP = sql`on conflict (scope, name, status)
  do update set total = ${tables.counts.name}.total + excluded.total`;

/** What an audit entry is about. */
export interface AuditSubject {
  readonly by?: string;
  readonly workflow?: string;
  readonly instance?: InstanceRow;
  readonly job?: JobRow;
  readonly detail?: string;
}

/** One transaction of the engine. It changes rows in memory, and writes each table's together. */
export class UnitOfWork {
  readonly now = wallTime();
  readonly jobs: Tracked<JobRow>;
  readonly instances: Tracked<InstanceRow>;
  readonly attempts: Tracked<tables.AttemptRow>;
  readonly workers: Tracked<WorkerRow>;

  // What one step of the transaction leaves for a later one.
  readonly enqueued: tables.QueueRow[] = [];
  readonly gathered = new Map<number, JoinEntry[]>();
  readonly releasable = new Set<JobRow>();
  readonly ending = new Set<InstanceRow>();
  readonly letters: { readonly address: string; readonly body: AddressedOrder | Alert }[] = [];

  // What the service acts on after the commit.
  readonly ended: string[] = [];
  readonly departed: string[] = [];
  hasChangedCluster = false;
  /** Other services must look again, even if no audit entry was made. */
  isNews = false;
  soonestStuckAt = Infinity;
  registrations: number;
  revision: number;

  readonly #audit: tables.AuditRow[] = [];
  readonly #counts = new Map<string, Omit<tables.CountRow, 'total'> & { total: number }>();
  readonly #inputs: tables.InputRow[] = [];
  #lastId: number;

  /** `last` is this service's transaction before, which spares reading if no other has come between. */
  constructor(
    readonly session: StoreSession,
    readonly meta: MetaRow,
    readonly settings: ServiceSettings,
    readonly plans: PlanCache,
    last?: UnitOfWork,
  ) {
    const earlier = last?.revision === meta.revision ? last : undefined;
    this.#lastId = meta.lastId;
    this.registrations = meta.registrations;
    this.revision = meta.revision;
    this.jobs = new Tracked(session, tables.jobs, earlier?.jobs);
    this.instances = new Tracked(session, tables.instances, earlier?.instances);
    this.attempts = new Tracked(session, tables.attempts, earlier?.attempts);
    this.workers = new Tracked(session, tables.workers);
  }

  nextId(): number {
    return ++this.#lastId;
  }

  /** Loads jobs with their instances and plans. */
  async loadJobs(ids: readonly number[]): Promise<JobRow[]> {
    await this.jobs.load(ids);
    const jobs = ids.map((id) => this.jobs.get(id));
    await this.loadInstances(jobs.map(({ instanceId }) => instanceId));
    return jobs;
  }

  async loadInstances(ids: readonly string[]): Promise<void> {
    const distinct = [...new Set(ids)];
    await this.instances.load(distinct);
    const workflowIds = distinct.flatMap((id) => this.instances.find(id)?.workflowId ?? []);
    await this.plans.load(this.session, workflowIds);
  }

  addInput({ id }: JobRow, input: string): void {
    this.#inputs.push({ id, input });
  }

  instanceOf({ instanceId }: { readonly instanceId: string }): InstanceRow {
    return this.instances.get(instanceId);
  }

  vertexOf(job: JobRow): PlannedVertex {
    return this.plans.vertex(this.instanceOf(job).workflowId, job.vertex);
  }

  /** Changes a job, and keeps the counts right. */
  move(job: JobRow, status: JobStatus, changes: Partial<JobRow> = {}): void {
    this.count(job.instanceId, job.vertex, job.status, -1);
    this.count(job.instanceId, job.vertex, status, 1);
    this.jobs.change(job, { status });
    this.jobs.change(job, changes);
    this.noteProgress(this.instanceOf(job));
  }

  noteProgress(instance: InstanceRow): void {
    const stuckAt = this.now + Math.ceil(this.stuckAfterMsOf(instance));
    this.soonestStuckAt = Math.min(this.soonestStuckAt, stuckAt);
    this.instances.change(instance, { stuckAt });
  }

  stuckAfterMsOf({ workflowId }: InstanceRow): number {
    return this.plans.get(workflowId).definition.stuckAfterMs ?? this.settings.stuckAfterMs;
  }

  count(scope: string, name: string, status: tables.CountRow['status'], change: number): void {
    const key = `${scope} ${status} ${name}`;
    const known = this.#counts.get(key);
    if (known) known.total += change;
    else this.#counts.set(key, { scope, name, status, total: change });
  }

  record(action: string, subject: AuditSubject): void {
    const { by = SERVICE, job, detail } = subject;
    const instance = job ? this.instanceOf(job) : subject.instance;
    this.#audit.push({
      id: this.nextId(),
      at: this.now,
      author: by,
      action,
      workflow: instance?.workflow ?? subject.workflow ?? null,
      instanceId: instance?.id ?? null,
      jobId: job?.id ?? null,
      vertex: job?.vertex ?? null,
      detail: detail === undefined ? null : storable(detail),
    });
  }

  sendOrder({ id, home }: WorkerRow, order: WorkerOrder): void {
    this.letters.push({ address: home === null ? BROKER : id, body: { worker: id, order } });
  }

  /** Writes what the assignment of jobs reads. */
  async saveWork(): Promise<void> {
    await this.jobs.save();
    await tables.inputs.insert(this.session, this.#inputs.splice(0));
    await this.attempts.save();
    await this.workers.save();
    await tables.queue.insert(this.session, this.enqueued.splice(0));
  }

  async save(): Promise<void> {
    await this.saveWork();
    await this.instances.save();
    const changes = [...this.#counts.values()].filter(({ total }) => total !== 0);
    this.#counts.clear();
    await tables.counts.insert(this.session, changes, ADD_UP);
    await tables.audit.insert(this.session, this.#audit.splice(0));
  }

  async finish(): Promise<void> {
    await this.save();
    this.isNews ||= [this.jobs, this.instances, this.attempts].some((rows) => rows.hasWritten);
    if (this.#lastId === this.meta.lastId && !this.isNews) return;
    await this.session.run(sql`update ${tables.meta.name} set last_id = ${this.#lastId},
      revision = ${++this.revision}, registrations = ${this.registrations}`);
  }
}
