import { digits } from '../../../lib/base/options.js';
import {
  MOST_BYTES,
  MOST_CHARACTERS,
  MOST_DEPTH,
  MOST_TOKENS,
  MOST_VALUES,
} from '../../../lib/config/documents/limits.js';

/** What no schema says: where files lie, and how their text is read. */
export const filesSection = `## Files

| Path in a project | Role |
| --- | --- |
| \`jobs/a/b.dy.yaml\` | the job named \`a.b\` |
| \`connections.dy.yaml\` | connections by name; optional |
| \`data/\` | where relative \`file\` options begin |

A job can also be given as a path to a YAML file, relative to the working folder. It belongs to the
nearest folder above it that has \`jobs\` and \`connections.dy.yaml\`, or else to the one whose \`jobs\`
holds it as a \`.dy.yaml\` file. Outside a project, its data and connections lie beside it.

Files are UTF-8, with one YAML document each. Anchors, aliases and merge keys work, and a repeated
key is a mistake. Keys are always text. Values without quotes are read as PyYAML reads them:

| Written | Read as |
| --- | --- |
| \`yes\`, \`no\`, \`on\`, \`off\`, \`true\`, \`false\` | booleans |
| \`1_000\`, \`0x1f\`, \`010\` (octal), \`1:30\` (base 60), \`1.5\` | numbers |
| \`y\`, \`n\`, \`1e3\`, \`089\`, \`2024-01-31\`, a whole number from 2^53 up | text |

A file may have ${digits(MOST_BYTES)} bytes, and ${digits(MOST_TOKENS)} keys, values and marks such as commas.
With its aliases and substitutions written out, it may have
${digits(MOST_VALUES)} values and ${digits(MOST_CHARACTERS)} characters, nested ${MOST_DEPTH} deep.

### Substitutions

These work in the values of job files and connections files. Within \`{ }\` or \`[ ]\` they need quotes.

| Written | Gives |
| --- | --- |
| \`\${env:NAME}\`, \`\${oc.env:NAME}\` | an environment variable |
| \`\${file:PATH:KEY}\` | a value from a file of \`KEY=VALUE\` lines; \`PATH\` begins beside the YAML file |
| \`\${env:NAME,default}\`, \`\${file:PATH:KEY,default}\` | the default, if the variable, file or key is absent; it may hold a substitution |
| \`\${input:KEY}\`, \`\${input:a.b[0],default}\` | in a job file, a value from the \`input\` of \`loadJob\` or of a [workflow's job](../workflows/executors.md#job-files) |
| \`\${db.port}\`, \`\${db[port]}\` | another value in the same file, from its top |
| \`\${.port}\`, \`\${..port}\` | a value in the same map, or in the one around that |
| \`$\${\` | the characters \`\${\` |

The result is text, except where an option takes no text: there it becomes a number, a boolean or
null. Any other \`\${…}\` stays as it is in a job file, and is a mistake in a connection. Only the
connections that a job names are checked. Errors about these files quote no substituted value and no
value of a connection.

### In an editor

[job.schema.json](job.schema.json) and [connections.schema.json](connections.schema.json) give
completion and catch wrong keys and values. They know only the built-in blocks. \`sluice validate\`
also checks expressions, the names of connections, and options that depend on each other.
For the YAML language server, start a job with:

\`\`\`yaml
# yaml-language-server: $schema=../node_modules/rx-sluice/docs/jobs/job.schema.json
\`\`\``;
