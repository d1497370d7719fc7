import { fieldPath } from '../../../../config/records/field-path.js';
import { defineBlock, eachRecord } from '../../model/block.js';
import { entriesOf, oneOrMany, pathSchema } from './entries.js';

const shape = { field: pathSchema('The field to remove.') };

export const removeField = defineBlock({
  name: 'remove_field',
  kind: 'transform',
  summary: 'Removes fields. A missing field is no error, and an emptied parent stays.',
  options: oneOrMany(shape),
  plan(options, context) {
    const paths = entriesOf(shape, options, context).map(({ field }) => fieldPath(field));
    return {
      transform: eachRecord((record) => paths.reduce((rest, path) => path.remove(rest), record)),
    };
  },
});
