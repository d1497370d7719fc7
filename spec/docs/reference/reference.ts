import type { Block } from '../../../lib/apps/job/model/block.js';
import { UNSUPPORTED_CONNECTION_TYPES } from '../../../lib/apps/job/connections/schema.js';
import { expressionSchema } from '../../../lib/config/expressions/schema.js';
import { usableConnectionSchema } from '../../../lib/apps/job/connections/schema.js';
import { jobSchema, stepSchema } from '../../../lib/apps/job/loading/job-schema.js';
import { filesSection } from './files-section.js';
import { shapeOf, typesOf } from './shape.js';
import { tableOf } from './table.js';

const HEADINGS = { source: 'Sources', transform: 'Transforms', writer: 'Writers' };

const listOf = (names: readonly string[]): string => names.map((name) => `\`${name}\``).join(', ');

/** The text of docs/jobs/reference.md. */
export function reference(blocks: readonly Block[]): string {
  const kinds = Object.entries(HEADINGS).map(([kind, heading]) => ({
    heading,
    members: blocks.filter((block) => block.kind === kind),
  }));
  const link = ({ name }: Block): string => `[\`${name}\`](#${name.replaceAll('.', '')})`;
  const parts = [
    '<!-- Made by `npm run reference` from the schemas in lib/apps/job/. -->',
    '# Job reference',
    kinds.map(({ heading, members }) => `- ${heading}: ${members.map(link).join(', ')}`).join('\n'),
    filesSection,
    '## Job',
    tableOf(shapeOf(jobSchema)),
    '## Step',
    'The input and the dead letter take only `uses` and `with`.',
    tableOf(shapeOf(stepSchema)),
    '## Expressions',
    tableOf(shapeOf(expressionSchema)),
    ...kinds.flatMap(({ heading, members }) => [`## ${heading}`, ...members.flatMap(blockSection)]),
    '## Connections',
    `A job that names a connection of one of these types is refused: ${listOf(UNSUPPORTED_CONNECTION_TYPES)}.`,
    ...usableConnectionSchema.options
      .map(shapeOf)
      .flatMap((shape) => [`### ${listOf(typesOf(shape))}`, shape.description, tableOf(shape)]),
  ];
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}

function blockSection({ name, summary, options }: Block): string[] {
  return [`### \`${name}\``, summary, tableOf(shapeOf(options))];
}
