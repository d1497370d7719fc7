import { isDeepStrictEqual } from 'node:util';
import { planOf } from '../../../lib/apps/workflow/definition/plan-of.js';

/** Whether what is stored of a definition reads back the same, as a restart needs it to. */
export function define({ bytes }) {
  const { definition } = planOf(String(Buffer.from(bytes)));
  return isDeepStrictEqual(planOf(JSON.parse(JSON.stringify(definition))).definition, definition);
}
