// Databases in use have run these statements. A change goes into a new format, and never in here.
import type { StoreDialect } from './dialects.js';

const APPEND_ONLY = "'The audit log is append-only.'";

const GUARDS = {
  sqlite: [
    ...['update', 'delete'].map(
      (verb) => `create trigger sluice_workflow_audit_no_${verb} before ${verb}
        on sluice_workflow_audit begin select raise(abort, ${APPEND_ONLY}); end`,
    ),
    // `insert or replace` deletes without firing the trigger above.
    `create trigger sluice_workflow_audit_no_replace before insert on sluice_workflow_audit
      when exists (select 1 from sluice_workflow_audit where id = new.id)
      begin select raise(abort, ${APPEND_ONLY}); end`,
  ],
  postgres: [
    `create or replace function sluice_workflow_refuse() returns trigger language plpgsql
      as $$ begin raise exception ${APPEND_ONLY}; end $$`,
    `create trigger sluice_workflow_audit_no_change before update or delete or truncate
      on sluice_workflow_audit for each statement execute function sluice_workflow_refuse()`,
  ],
};

const IDS = {
  // On SQLite every index ends in such an id already.
  sqlite: { id: 'id integer primary key', thenId: '' },
  postgres: { id: 'id bigint primary key', thenId: ', id' },
};

const table = (name: string, columns: string): string =>
  `create table sluice_workflow_${name} (${columns})`;

const index = (name: string, purpose: string, columns: string, kind = 'index'): string =>
  `create ${kind} sluice_workflow_${name}_${purpose} on sluice_workflow_${name} ${columns}`;

export function format1(system: StoreDialect['name']): string[] {
  const { id, thenId } = IDS[system];
  return [
    table(
      'meta',
      `format bigint not null, owner_id text not null, secret text not null,
      last_id bigint not null, revision bigint not null, registrations bigint not null`,
    ),
    table(
      'versions',
      `id text primary key, name text not null, version bigint not null,
      registered_at bigint not null, definition text not null, unique (name, version)`,
    ),
    table(
      'instances',
      `id text primary key, root_id bigint not null unique, workflow text not null,
      workflow_id text not null, version bigint not null, key_hash text, status text not null,
      open_jobs bigint not null, started_at bigint not null, ended_at bigint, stuck_at bigint,
      error text, unique (key_hash, workflow)`,
    ),
    index('instances', 'by_workflow', '(workflow, root_id)'),
    index('instances', 'by_status', '(status, root_id)'),
    index('instances', 'by_both', '(workflow, status, root_id)'),
    index('instances', 'by_stuck_at', '(stuck_at) where stuck_at is not null'),
    table(
      'jobs',
      `${id}, instance_id text not null, vertex text not null, parent_id bigint, join_index bigint,
      path text not null, gates text not null, awaited bigint not null, status text not null,
      is_open bigint not null, attempts bigint not null, failures bigint not null,
      losses bigint not null, worker text, started_at bigint, ended_at bigint, error text,
      stack text, result text`,
    ),
    index('jobs', 'one_join', '(parent_id, join_index) where join_index >= 0', 'unique index'),
    index('jobs', 'by_instance', `(instance_id${thenId})`),
    index('jobs', 'by_status', `(instance_id, vertex, status${thenId})`),
    table('inputs', `${id}, input text not null`),
    table('queue', `${id}, lane text not null, due_at bigint not null`),
    index('queue', 'in_order', `(due_at, lane${thenId})`),
    table(
      'attempts',
      `${id}, job_id bigint not null, attempt bigint not null, instance_id text not null,
      lane text not null, worker text not null, is_stopped bigint not null,
      has_parts bigint not null, event_count bigint, result text, unique (job_id, attempt)`,
    ),
    table(
      'parts',
      `${id}, attempt_id bigint not null, first_event bigint not null,
      event_count bigint not null, bytes bigint not null, events text not null,
      unique (attempt_id, first_event, event_count)`,
    ),
    table('gathered', 'job_id bigint not null, bytes bigint not null, entries text not null'),
    index('gathered', 'by_job', '(job_id)'),
    table(
      'counts',
      `scope text not null, name text not null, status text not null, total bigint not null,
      primary key (scope, name, status)`,
    ),
    table(
      'workers',
      `id text primary key, state text not null, home text, offer text not null,
      beat bigint not null, seen_at bigint not null, silence text not null, unlisted text not null`,
    ),
    table(
      'outbox',
      `${id}, address text not null, claimed_until bigint not null, body text not null`,
    ),
    index('outbox', 'by_address', '(address, claimed_until)'),
    table(
      'audit',
      `${id}, at bigint not null, author text not null, action text not null, workflow text,
      instance_id text, job_id bigint, vertex text, detail text`,
    ),
    index('audit', 'by_workflow', `(workflow${thenId})`),
    index('audit', 'by_instance', `(instance_id${thenId})`),
    index('audit', 'by_job', `(job_id${thenId})`),
    ...GUARDS[system],
  ];
}
