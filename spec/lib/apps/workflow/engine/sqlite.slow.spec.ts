import { join } from 'node:path';
import { tempDir } from '../../../../support/temp-dir.js';
import { operatingSuite } from './operating.suite.js';
import { reportsSuite } from './reports.suite.js';
import { requestsSuite } from './requests.suite.js';
import { runningSuite } from './running.suite.js';

const newDatabase = () => join(tempDir(), 'flows.db');

for (const suite of [runningSuite, requestsSuite, reportsSuite, operatingSuite]) suite(newDatabase);
