import { planOf } from '../../../../../lib/apps/workflow/definition/plan-of.js';

/** A definition from triggers such as `'a>b'`, or `'b>c@a'` for a join at `a`. */
export function graph(...arrows) {
  const triggers = arrows.map((arrow) => {
    const [from, to, join] = arrow.split(/[>@]/);
    return { from, on: 'succeeded', to, ...(join && { join }) };
  });
  const names = triggers.flatMap(({ from, to }) => [from, to]);
  const vertices = Object.fromEntries(names.map((name) => [name, { actor: 'work' }]));
  return { name: 'flow', vertices, triggers };
}

export const single = (vertex, rest = {}) => ({ name: 'flow', vertices: { a: vertex }, ...rest });

/** The lines of the refusal. */
export function mistakesIn(definition, code = 'invalid') {
  try {
    planOf(definition);
    return [];
  } catch (error) {
    if (error.code !== code) throw error;
    return error.message.split('\n');
  }
}
