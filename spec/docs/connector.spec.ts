// The manual's example of a connector uses only what the package exports, and keeps the contract.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run, sink } from 'rx-sluice';
import { loadJob } from 'rx-sluice/job';
import { sinkChecks, sourceChecks } from 'rx-sluice/testing';
import { expect, test } from 'vitest';
import { readMailBlock } from '../../docs/examples/connector/block.js';
import { Mailbox } from '../../docs/examples/connector/mailbox.js';
import { readMail } from '../../docs/examples/connector/read-mail.js';
import { toMail } from '../../docs/examples/connector/to-mail.js';
import { describeContract, itReports } from '../contract/suite.js';
import { tempDir } from '../support/temp-dir.js';

async function mailboxOf(records) {
  const mailbox = new Mailbox();
  await mailbox.post(records.map((record) => JSON.stringify(record)));
  return mailbox;
}

const reading = {
  async open(records) {
    const mailbox = await mailboxOf(records);
    const deleted = [];
    const remove = mailbox.delete.bind(mailbox);
    mailbox.delete = (mails) => {
      deleted.push(...mails.map(({ body }) => JSON.parse(body).id));
      return remove(mails);
    };
    return {
      source: readMail(mailbox, { batchSize: 10 }),
      launch: () => readMail(mailbox),
      acknowledged: () => deleted,
      mailbox,
    };
  },
  batchSize: 10,
  holds: 20,
  faults: {},
  acknowledges: true,
  commits: true,
};

const writing = {
  open() {
    const mailbox = new Mailbox();
    const stored = async () =>
      (await mailbox.borrow(Infinity, 0)).map(({ body }) => JSON.parse(body));
    return { sink: toMail(mailbox), launch: () => toMail(mailbox), stored };
  },
  holds: 30,
  faults: {},
};

describeContract(sourceChecks, { readMail: reading });
describeContract(sinkChecks, { toMail: writing });

itReports(sourceChecks, reading, {
  'gives a store no ids': {
    rules: [5],
    only: /with a store/,
    says: /were counted twice/,
    async open(records) {
      const fixture = await reading.open(records);
      return { ...fixture, launch: () => readMail(fixture.mailbox, { id: null }) };
    },
  },
});

test('its options are checked, and mail that is no JSON is named', async () => {
  const mailbox = new Mailbox();
  expect(() => readMail(mailbox, { leaseMs: 1 })).toThrow('readMail: leaseMs takes milliseconds');
  await mailbox.post(['{']);
  await expect(run(readMail(mailbox).pipe(sink(() => {})))).rejects.toThrow('mail 1 cannot be');
  expect(await mailbox.borrow(1, 0)).toHaveLength(1);
});

test('its block takes the same options, under their YAML keys', async () => {
  const mailbox = await mailboxOf([{ id: 1 }, { id: 2 }]);
  const load = (options) => {
    const path = join(tempDir(), 'job.yaml');
    const step = '{ uses: remove_field, with: { field: id } }';
    writeFileSync(path, `input: { uses: mail.read, with: ${options} }\nsteps: [${step}]\n`);
    return loadJob(path, { blocks: [readMailBlock(mailbox)] });
  };
  await expect(load('{ lease_ms: 1 }')).rejects.toThrow('mail.read: lease_ms takes at least 100.');
  const { done } = await (await load('{ lease_ms: 500, batch_size: 1 }')).start();
  expect((await done).stages[0]).toMatchObject({ received: 2, emitted: 2 });
  expect(mailbox.size).toBe(0);
});
