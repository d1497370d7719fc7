import { shapeOf, type Shape } from './shape.js';
import { LONGEST_NAME, MOST_VERTICES } from '../../../lib/apps/workflow/definition/limits.js';
import { workflowSchema } from '../../../lib/apps/workflow/definition/schema.js';

/** For editors. It knows the form of a definition, and nothing of its graph. */
export function workflowJsonSchema(): Shape {
  const shape = shapeOf(workflowSchema);
  const vertices: Shape = {
    ...(shape.properties?.vertices as Shape),
    propertyNames: { type: 'string', minLength: 1, maxLength: LONGEST_NAME },
    minProperties: 1,
    maxProperties: MOST_VERTICES,
  };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'An rx-sluice workflow',
    ...shape,
    properties: { ...shape.properties, vertices },
  };
}
