import { mkdtemp, readdir, readFile, rm, unlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pull } from 'rx-sluice';
import { sourceChecks, verifyContract, type TestRecord } from 'rx-sluice/testing';
import { map } from 'rxjs';

/** Emits the JSON files of a folder by name, and deletes each once it is finished. */
function readSpool<T>(folder: string) {
  async function* files(signal: AbortSignal) {
    for (const name of (await readdir(folder)).sort()) {
      const path = join(folder, name);
      yield { path, text: await readFile(path, { encoding: 'utf8', signal }) };
    }
  }
  return pull(files, { name: 'readSpool', ack: ({ path }) => unlink(path) }).pipe(
    map(({ text }) => JSON.parse(text) as T),
  );
}

const nameOf = (id: number) => `${String(id).padStart(6, '0')}.json`;

const checks = sourceChecks({
  async open(records) {
    const folder = await mkdtemp(join(tmpdir(), 'spool-'));
    for (const record of records) {
      await writeFile(join(folder, nameOf(record.id)), JSON.stringify(record));
    }
    return {
      source: readSpool<TestRecord>(folder),
      launch: () => readSpool<TestRecord>(folder),
      async acknowledged() {
        const left = new Set(await readdir(folder));
        return records.map(({ id }) => id).filter((id) => !left.has(nameOf(id)));
      },
      close: () => rm(folder, { recursive: true }),
    };
  },
  holds: 1,
  acknowledges: true,
  faults: {},
});

await verifyContract(checks);
console.log('readSpool keeps the contract');

// Prints:
// readSpool keeps the contract
