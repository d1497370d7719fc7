import Papa from 'papaparse';
import { LINE_FEED, type Ending } from '../../files/mend.js';
import { readFile } from '../../files/read-file.js';
import { MAX_RECORD_BYTES } from '../record-size.js';

const QUOTE = 34;
const RETURN = 13;

/** The cells of the first row that has any. */
export async function headerOf(path: string, delimiter: string): Promise<string[] | undefined> {
  const decoder = new TextDecoder();
  let text = '';
  for await (const bytes of readFile(path)) {
    text = (text + decoder.decode(bytes, { stream: true })).replace(/^[\r\n]+/, '');
    const { data, errors } = Papa.parse<string[]>(text.replace(/\r\n?/g, '\n'), {
      delimiter,
      newline: '\n',
      preview: 2,
    });
    const isWhole = /[\r\n]/.test(text) && !errors.some(({ row }) => row === 0);
    if ((isWhole && data.length > 1) || text.length > MAX_RECORD_BYTES) return data[0];
  }
  return undefined;
}

/** A row that was torn inside quotes would swallow the next, and only a full pass can tell. */
export function csvEnding(delimiter: string): Ending {
  const separator = delimiter.charCodeAt(0);
  return async (content) => {
    let isQuoted = false;
    /** A quote opens a cell only at its start, or where it doubles one that seemed to close it. */
    let mayOpen = true;
    let last = LINE_FEED;
    for await (const bytes of content) {
      for (let at = 0; at < bytes.length; at++) {
        last = bytes[at] as number;
        if (last !== QUOTE) mayOpen = last === separator || last === LINE_FEED || last === RETURN;
        else if (isQuoted || mayOpen) [isQuoted, mayOpen] = [!isQuoted, true];
      }
    }
    if (isQuoted) return '"\n';
    return last === LINE_FEED ? '' : '\n';
  };
}
