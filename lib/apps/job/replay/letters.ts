import { createHash } from 'node:crypto';
import { readdir, realpath } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { messageOf, SluiceError } from '../../../base/errors.js';
import { contentOf } from '../../../io/codecs/gzip.js';
import { linesOf } from '../../../io/codecs/text.js';
import { seriesOf } from '../../../io/files/path-series.js';
import { letterIn, type KeptLetter } from '../../../io/folders/letters.js';
import { letterOptions } from '../../../io/folders/options.js';
import { toJson } from '../../../io/json/to-json.js';
import { parseJson } from '../../../io/json/parse-json.js';
import { FileError } from '../../../io/locations/file-error.js';
import { PathLocation, statOf } from '../../../io/locations/path.js';
import type { JobDefinition } from '../model/definition.js';
import { DEAD_LETTER_FOLDER } from '../run/letter-file.js';
import { optionsOf } from '../run/store-place.js';

export interface Line {
  readonly text: string;
  readonly letter: KeptLetter;
}

export async function* lettersIn(file: PathLocation): AsyncGenerator<Line[]> {
  const maxRecordBytes = letterOptions.maxRecordBytes.default;
  let number = 0;
  const parsed = (text: string): Line[] => {
    number++;
    try {
      return text.trim() === '' ? [] : [{ text, letter: letterIn(parseJson(text)) }];
    } catch (cause) {
      const problem = `${messageOf(cause).replace(/\.?$/, '.')} Each line must hold one whole letter.`;
      throw new FileError(file.name, number, problem, { cause });
    }
  };
  for await (const lines of linesOf(contentOf(file), { maxRecordBytes }))
    yield lines.flatMap(parsed);
}

/** How many letters a file has of each stage. Throws if a line is no letter. */
export async function countsIn(file: PathLocation): Promise<Map<string, number>> {
  const counts = new Map<string, number>();
  if ((await file.size()) === 0) return counts;
  for await (const lines of lettersIn(file)) {
    for (const { letter } of lines) counts.set(letter.stage, (counts.get(letter.stage) ?? 0) + 1);
  }
  return counts;
}

/** The files in which a job's runs have kept letters, oldest first. */
export async function letterFilesOf({ facts, deadLetter }: JobDefinition): Promise<string[]> {
  const folder = join(facts.dir, DEAD_LETTER_FOLDER, facts.name);
  const names = (await statOf(folder)) ? await readdir(folder) : [];
  const paths = names
    .filter((name) => /^[^.].*\.jsonl$/.test(name))
    .sort()
    .map((name) => join(folder, name));
  if (deadLetter) {
    const { file, connection } = optionsOf(deadLetter);
    if (deadLetter.block.name === 'files.write_jsonl' && connection === undefined) {
      const given = resolve(facts.dataDir, file as string);
      const path = await realpath(given).catch(() => given);
      paths.push(...(await seriesOf(path)), ...((await statOf(path)) ? [path] : []));
    } else if (paths.length === 0) {
      throw new SluiceError(
        `Its dead letters go to ${deadLetter.block.name}, and a replay reads files of JSON Lines on a disk. ` +
          'Copy the letters into one, and name it.',
      );
    }
  }
  return paths;
}

/** So many letters are remembered. Runs that repeat each other do so from their start. */
const MOST_COMPARED = 200_000;

/** Two runs over one input leave the same letters, and to send both would double their records. */
export async function checkDistinct(paths: readonly string[]): Promise<void> {
  const seen = new Map<string, string>();
  for (const path of paths.length > 1 ? paths : []) {
    for await (const lines of lettersIn(new PathLocation(path))) {
      for (const { letter } of lines) {
        const id = createHash('sha1')
          .update(toJson([letter.stage, letter.value]))
          .digest('base64');
        const first = seen.get(id) ?? path;
        if (seen.size < MOST_COMPARED) seen.set(id, path);
        if (first === path) continue;
        throw new SluiceError(
          `${first} and ${path} hold the same record, as when a job has run twice. ` +
            'Delete the letters that are repeats, or name the files to send.',
        );
      }
    }
  }
}
