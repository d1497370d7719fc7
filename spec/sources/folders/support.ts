import { mkdirSync, renameSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { run, sink, start, unbatch } from 'rx-sluice';
import { readFiles } from 'rx-sluice/files';
import { onTestFinished } from 'vitest';
import { tempDir } from '../../support/temp-dir.js';

const LONG_AGO = new Date('2020-01-01');

/** A new folder. What `put` writes looks old, so that no reader waits for it. */
export function folder(files = {}) {
  const dir = tempDir();
  const at = (name) => join(dir, name);
  const put = (name, content) => {
    const partial = at('.put');
    mkdirSync(dirname(at(name)), { recursive: true });
    writeFileSync(partial, content);
    utimesSync(partial, LONG_AGO, LONG_AGO);
    renameSync(partial, at(name));
  };
  for (const [name, content] of Object.entries(files)) put(name, content);
  return { dir, at, put };
}

export const jsonl = (...ids) => ids.map((id) => `{"id":${id}}\n`).join('');

export function logInto(lines) {
  const note = (line) => void lines.push(line);
  return { debug: () => undefined, info: note, warn: note, error: note };
}

export function memoryCheckpoint() {
  const store = {
    text: undefined,
    load: () => store.text,
    save: (text) => void (store.text = text),
    files: () => Object.keys(JSON.parse(store.text).files),
  };
  return store;
}

/** The ids of one run. */
export async function idsOf(pattern, options = {}, logs = []) {
  const ids = [];
  const keep = sink(({ id }) => void ids.push(Number(id)));
  await run(readFiles(pattern, options).pipe(unbatch(), keep), { log: logInto(logs) });
  return ids;
}

/** A run that follows, and is drained when the test ends. */
export function following(pattern, options = {}) {
  const [ids, logs] = [[], []];
  const source = readFiles(pattern, { follow: true, pollMs: 2, ...options });
  const keep = sink(({ id }) => void ids.push(Number(id)));
  const handle = start(source.pipe(unbatch(), keep), { log: logInto(logs) });
  onTestFinished(() => handle.drain());
  return { ids, logs, handle };
}

/** A location over a map from names to text, whose listings `onList` may change. */
export function bucket(objects, { onList = () => undefined } = {}) {
  return {
    name: 'mem://bucket/*',
    *list() {
      const extra = onList();
      for (const [key, text] of [...objects].reverse()) {
        const read = () => {
          if (objects.get(key) !== text) throw new Error('precondition failed');
          return [Buffer.from(text)];
        };
        const location = { name: `mem://bucket/${key}`, read };
        yield { location, size: text.length, version: text, ...extra };
      }
    },
  };
}
