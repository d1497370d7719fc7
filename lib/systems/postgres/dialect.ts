import type { Dialect } from '../sql/dialect.js';
import { onConflict } from '../sql/writing/inserts.js';
import { commitProbe, deferredCheck } from './commits.js';
import { errors } from './errors.js';
import { wireOf } from './client/pg-internals.js';
import { reading } from './reading/portal.js';
import { store } from './store.js';
import { tables } from './tables.js';
import { toPostgres } from './values.js';
import { around, writerFor } from './writing.js';

export const postgres: Dialect = {
  hasOneWriter: false,
  errors,
  tables,
  store,
  toOperand: toPostgres,
  upsert: onConflict,
  writerFor,
  around,
  commitProber: () => Promise.resolve(commitProbe),
  deferredCheck,
  reading,
  wireOf,
};
