import { textOptions } from '../../../../io/codecs/options.js';
import type { BlockContext } from '../../model/context.js';

/** Python's names that differ from the web's in more than punctuation. */
const WEB_NAMES = new Map(
  Object.entries({
    // The web reads ASCII as Windows-1252, which would garble UTF-8 without a word.
    ascii: 'utf-8',
    usascii: 'utf-8',
    utf8sig: 'utf-8',
    u8: 'utf-8',
    utf16le: 'utf-16le',
    utf16be: 'utf-16be',
    utf16: 'utf-16le',
    latin: 'latin1',
    latin7: 'iso-8859-13',
    latin8: 'iso-8859-14',
    latin9: 'iso-8859-15',
    cp874: 'windows-874',
    cp932: 'shift_jis',
    shiftjis: 'shift_jis',
    cp936: 'gbk',
    cp949: 'euc-kr',
    cp950: 'big5',
    macroman: 'macintosh',
    maccyrillic: 'x-mac-cyrillic',
  }),
);

/** What `TextDecoder` calls an encoding. */
export function webEncoding(name: string, context: BlockContext): string {
  const bare = name.toLowerCase().replace(/[-_ ]/g, '');
  const spellings = [WEB_NAMES.get(bare), name, name.replaceAll('_', '-'), bare];
  const problem = `The encoding '${name}' is not supported. Try utf-8, cp1252, latin-1 or utf-16.`;
  return spellings.find(textOptions.encoding.accepts) ?? context.refuse(['encoding'], problem);
}
