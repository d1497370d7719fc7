import type { Dialect } from '../sql/dialect.js';
import { commitProber } from './commits.js';
import { errors } from './errors.js';
import { wireOf } from './client/mysql2-internals.js';
import { reading } from './reading/portal.js';
import { store } from './store.js';
import { tables } from './tables.js';
import { around } from './times.js';
import { toOperand } from './values.js';
import { heedingWarnings, upsert, writerFor } from './writing.js';

/** For MariaDB too. */
export const mysql: Dialect = {
  hasOneWriter: false,
  errors,
  tables,
  store,
  toOperand,
  upsert,
  writerFor,
  around,
  execute: heedingWarnings,
  commitProber,
  reading,
  wireOf,
};
