import * as z from 'zod';
import { messageOf } from '../../../../base/errors.js';
import { fieldPath } from '../../../../config/records/field-path.js';
import { defineBlock, eachRecord } from '../../model/block.js';
import { pathSchema } from './entries.js';

export const jinjaTemplate = defineBlock({
  name: 'jinja_template',
  kind: 'transform',
  summary: 'Sets a field to the text of a Jinja template.',
  options: z.strictObject({
    field: pathSchema('The field for the text.'),
    template: z
      .string()
      .describe("A Jinja template. Its variables are the record's fields. Nothing is escaped."),
  }),
  async plan({ field, template }, context) {
    const { compileTemplate } = await import('../../../../config/expressions/jinja/compile.js');
    const path = fieldPath(field);
    try {
      const render = compileTemplate(template);
      return { transform: eachRecord((record) => path.set(record, render(record))) };
    } catch (error) {
      return context.refuse(['template'], `This is not a valid template. ${messageOf(error)}`);
    }
  },
});
