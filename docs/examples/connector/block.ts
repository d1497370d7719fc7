import { defineBlock, fromYaml, yamlFields, z, type Block, type JobRecord } from 'rx-sluice/job';
import type { Observable } from 'rxjs';
import type { Mailbox } from './mailbox.js';
import { readOptions } from './options.js';
import { readMail } from './read-mail.js';

export const readMailBlock = (mailbox: Mailbox): Block =>
  defineBlock({
    name: 'mail.read',
    kind: 'source',
    summary: 'Reads JSON objects from the mailbox.',
    options: z.strictObject(yamlFields(readOptions)),
    plan: (options) => ({
      resumes: true,
      read: (reading) =>
        readMail(mailbox, { ...fromYaml(readOptions, options), ...reading }) as Observable<
          JobRecord[]
        >,
    }),
  });
