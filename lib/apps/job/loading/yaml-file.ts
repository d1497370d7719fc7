import { readFileSync, statSync } from 'node:fs';
import { digits } from '../../../base/options.js';
import { YamlDocument } from '../../../config/documents/document.js';
import { MOST_BYTES } from '../../../config/documents/limits.js';
import type { Path } from '../../../config/documents/tree.js';
import { wholeText } from '../../../io/codecs/text.js';
import { JobFileError, type Mistake } from './job-file-error.js';

/** A small file's text. A `problem` reads on from "The file". */
export function readText(
  file: string,
): { text: string } | { problem: string; isMissing?: boolean } {
  try {
    const stats = statSync(file);
    if (!stats.isFile()) return { problem: 'is a folder, a pipe or a device' };
    if (stats.size > MOST_BYTES) return { problem: `has more than ${digits(MOST_BYTES)} bytes` };
    return { text: wholeText(readFileSync(file)) };
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') return { problem: 'does not exist', isMissing: true };
    if (error instanceof TypeError && code === 'ERR_ENCODING_INVALID_ENCODED_DATA') {
      return { problem: 'is not UTF-8: save it as that' };
    }
    return { problem: `cannot be read (${String(code)})` };
  }
}

/** A job file or a connections file. One that is not YAML is a `JobFileError`. */
export class YamlFile extends YamlDocument {
  constructor(
    readonly file: string,
    isSecret: boolean,
  ) {
    const read = readText(file);
    if ('problem' in read) throw new JobFileError([{ file, problem: `The file ${read.problem}.` }]);
    super(read.text, isSecret);
    const mistakes = this.flaws.map((flaw) => ({ file, ...this.locate(flaw) }));
    if (mistakes.length > 0) throw new JobFileError(mistakes);
  }

  mistakeAt(path: Path, problem: string, part?: 'key' | 'value'): Mistake {
    return { file: this.file, ...this.findingAt(path, problem, part) };
  }
}
