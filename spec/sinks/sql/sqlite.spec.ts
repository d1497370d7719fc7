import { describeChanges } from './changes.js';
import { describeDeadLetters } from './dead-letters.js';
import { useDatabase } from './tables.js';
import { describeValues } from './values.js';

const database = useDatabase('sqlite');

describeChanges(database);
describeValues(database);
describeDeadLetters(database);
