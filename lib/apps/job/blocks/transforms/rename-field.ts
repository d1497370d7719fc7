import { fieldPath, type FieldPath } from '../../../../config/records/field-path.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { defineBlock, eachRecord } from '../../model/block.js';
import { entriesOf, oneOrMany, pathSchema } from './entries.js';
import { carryMark } from './json-marks.js';

const shape = {
  from_field: pathSchema('The field to move. If it is missing, nothing happens.'),
  to_field: pathSchema('The new path. Any value there is replaced.'),
};

export const renameField = defineBlock({
  name: 'rename_field',
  kind: 'transform',
  summary: 'Moves values from one field to another.',
  options: oneOrMany(shape),
  plan(options, context) {
    const moves = entriesOf(shape, options, context).map((entry) => ({
      from: fieldPath(entry.from_field),
      to: fieldPath(entry.to_field),
    }));
    return { transform: eachRecord((record) => moves.reduce(move, record)) };
  },
});

function move(record: JobRecord, { from, to }: Record<'from' | 'to', FieldPath>): JobRecord {
  const value = from.get(record);
  if (value === undefined) return record;
  return carryMark(record, from.keys[0], to.set(from.remove(record), value), to.keys[0]);
}
