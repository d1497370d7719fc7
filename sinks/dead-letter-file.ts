import { checkArgument } from '../lib/base/options.js';
import { storedLetter } from '../lib/io/connector/dead-letter.js';
import { mend } from '../lib/io/files/mend.js';
import { pathOf, pathRule } from '../lib/io/locations/location.js';
import { FileOutput } from '../lib/io/locations/path.js';
import type { DeadLetter } from '../lib/kernel/flow/on-error.js';

/**
 * Makes an `onError` function that appends each dead letter to a file, as a line of JSON.
 * The file is made by the first letter, and is not held open. Stages may share the function.
 */
export function deadLetterFile(path: string | URL): (letter: DeadLetter<unknown>) => Promise<void> {
  checkArgument('deadLetterFile', 'path', path, pathRule);
  const output = new FileOutput(pathOf(path), { append: true, mend });
  return async (letter) => {
    try {
      await output.write(Buffer.from(`${JSON.stringify(storedLetter(letter))}\n`));
    } finally {
      await output.close();
    }
  };
}
