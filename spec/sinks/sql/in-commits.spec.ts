import { afterAll, beforeAll, describe } from 'vitest';
import { startDatabase } from '../../support/databases.js';
import { itWritesInCommits } from './in-commits.js';

describe('a last toSql on the embedded store', () => {
  let database;
  beforeAll(async () => void (database = await startDatabase('sqlite')));
  afterAll(() => database.stop());
  itWritesInCommits('sqlite', () => database);
});
