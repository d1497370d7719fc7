import { rmSync } from 'node:fs';
import fc from 'fast-check';
import { batch, run, unbatch } from 'rx-sluice';
import { readFiles, toJsonLines } from 'rx-sluice/files';
import { sourceChecks } from 'rx-sluice/testing';
import { describe, expect, it } from 'vitest';
import { describeContract } from '../../contract/suite.js';
import {
  counting,
  cutShort,
  cutting,
  FORMATS,
  idsIn,
  lines,
  range,
  rows,
  setting,
  totalIn,
  writeInput,
} from '../../lib/io/files/in-commits.js';
import { folder, jsonl, memoryCheckpoint } from './support.js';

const stops = fc.array(
  fc.record({
    how: fc.constantFrom('error', 'abort', 'drain'),
    id: fc.nat(200),
    losesSaves: fc.boolean(),
  }),
  { minLength: 1, maxLength: 3 },
);
const sizes = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1, maxLength: 5 });

describe('readFiles in a run with a store', () => {
  it.each([true, false])(
    'counts each record once, however runs end (checkpoint: %s)',
    async (isKept) => {
      const property = fc.asyncProperty(sizes, stops, async (counts, endings) => {
        const { db, at, options } = setting();
        let total = 0;
        for (const [index, count] of counts.entries()) {
          await writeInput(at(`in${index}.${FORMATS[index]}`), rows(count, total));
          total += count;
        }
        const saved = memoryCheckpoint();
        let losesSaves = false;
        // As when a process is killed between a commit and its acknowledgement.
        const save = (text) => (losesSaves && saved.text ? undefined : saved.save(text));
        const checkpoint = isKept ? { load: saved.load, save } : undefined;
        const make = (...stop) =>
          readFiles(at('in*'), { checkpoint, batchSize: 7, settleMs: 0 }).pipe(
            cutting(({ id }) => id % 20 === 0),
            unbatch(),
            counting(db),
            ...stop,
            batch(),
            toJsonLines(at('out.jsonl')),
          );
        let isOver = false;
        for (const ending of endings) {
          losesSaves = ending.losesSaves;
          isOver ||= await cutShort(make, options, ending.how, ending.id % total);
        }
        if (isKept || !isOver) await run(make(), options);
        expect([await idsIn(at('out.jsonl')), await totalIn(db)]).toEqual([range(total), total]);
      });
      await fc.assert(property, { seed: 16, numRuns: 25 });
    },
  );

  it('starts over after a whole read with no checkpoint, or once that is deleted', async () => {
    const { db, options } = setting();
    const { at } = folder({ 'a.jsonl': jsonl(1) });
    const totals = [];
    const read = async (checkpoint) => {
      await run(readFiles(at('*.jsonl'), { checkpoint }).pipe(unbatch(), counting(db)), options);
      totals.push(await totalIn(db));
    };
    for (const checkpoint of [undefined, undefined, at('done'), at('done')]) await read(checkpoint);
    rmSync(at('done'));
    await read(at('done'));
    expect(totals).toEqual([1, 2, 3, 3, 4]);
  });
});

const PER_FILE = 37;

const opening = (options) => (records) => {
  const { at, put } = folder();
  for (let first = 0; first < records.length; first += PER_FILE) {
    put(`${first}.jsonl`, lines(records.slice(first, first + PER_FILE)));
  }
  const saved = memoryCheckpoint();
  const own = options.follow && { ...options, checkpoint: saved };
  const acknowledged = () =>
    Object.entries(JSON.parse(saved.text ?? '{"files":{}}').files).flatMap(([name, [, position]]) =>
      records
        .slice(parseInt(name), parseInt(name) + Number(position.split(':')[1]))
        .map(({ id }) => id),
    );
  return {
    source: readFiles(at('*'), { ...own, batchSize: 10 }),
    launch: () => readFiles(at('*'), { ...own }),
    acknowledged,
  };
};

const subject = { batchSize: 10, holds: 2 * PER_FILE, faults: {}, commits: true, quietMs: 30 };

describeContract(sourceChecks, {
  readFiles: {
    ...subject,
    open: opening({}),
    badOptions: { format: () => readFiles('*', { format: 'xml' }) },
  },
  'readFiles, following': {
    ...subject,
    open: opening({ follow: true, pollMs: 10 }),
    endless: true,
    acknowledges: true,
  },
});
