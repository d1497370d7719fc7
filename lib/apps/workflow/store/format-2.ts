// Adds jobs' logs, and what pruning needs. Like every format, it never changes once released.
import type { StoreDialect } from './dialects.js';

const APPEND_ONLY = "'The audit log is append-only.'";

// An audit entry can go only after its instance, and so no instance's history is ever edited.
const PARTICULAR = {
  sqlite: [
    // With `job_id` in them, the planner prefers these to the indexes of all entries.
    `create index sluice_workflow_audit_own_by_instance
      on sluice_workflow_audit (instance_id, job_id) where job_id is null`,
    `create index sluice_workflow_audit_own_by_workflow
      on sluice_workflow_audit (workflow, job_id) where job_id is null`,
    'drop trigger sluice_workflow_audit_no_delete',
    `create trigger sluice_workflow_audit_no_delete before delete on sluice_workflow_audit
      when old.instance_id is null
        or exists (select 1 from sluice_workflow_instances where id = old.instance_id)
      begin select raise(abort, ${APPEND_ONLY}); end`,
  ],
  postgres: [
    `create index sluice_workflow_audit_own_by_instance
      on sluice_workflow_audit (instance_id, id) where job_id is null`,
    `create index sluice_workflow_audit_own_by_workflow
      on sluice_workflow_audit (workflow, id) where job_id is null`,
    'create index sluice_workflow_audit_own on sluice_workflow_audit (id) where job_id is null',
    'drop trigger sluice_workflow_audit_no_change on sluice_workflow_audit',
    `create trigger sluice_workflow_audit_no_change before update or truncate
      on sluice_workflow_audit for each statement execute function sluice_workflow_refuse()`,
    `create or replace function sluice_workflow_refuse_unless_pruned() returns trigger
      language plpgsql as $$
      declare is_kept boolean;
      begin
        execute format('select exists (
          select 1 from (select distinct instance_id from gone) as owners
          where instance_id is null
            or exists (select 1 from %I.sluice_workflow_instances where id = instance_id))',
          tg_table_schema) into is_kept;
        if is_kept then raise exception ${APPEND_ONLY}; end if;
        return null;
      end $$`,
    `create trigger sluice_workflow_audit_no_delete after delete on sluice_workflow_audit
      referencing old table as gone
      for each statement execute function sluice_workflow_refuse_unless_pruned()`,
  ],
};

export const format2 = (system: StoreDialect['name']): string[] => [
  `create table sluice_workflow_logs (job_id bigint not null, attempt bigint not null,
    total bigint not null, lines text not null, primary key (job_id, attempt))`,
  `create index sluice_workflow_instances_by_end
    on sluice_workflow_instances (ended_at) where ended_at is not null`,
  ...PARTICULAR[system],
];
