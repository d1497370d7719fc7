// Values without quotes are read as PyYAML, and so DataYoga, reads them. That differs from YAML 1.1
// in that `y`, `n`, `1e3` and `089` are text. Dates stay text too, since no option takes one.
const NULL = /^(?:~|null|Null|NULL|)$/;
const TRUE = /^(?:yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(?:no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const WHOLE = /^[-+]?(?:0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(?::[0-5]?\d)*)$/;
const FRACTION =
  /^(?:(?:[-+]?\d[\d_]*\.|\.\d)[\d_]*(?:[eE][-+]\d+)?|[-+]?\d[\d_]*(?::[0-5]?\d)+\.[\d_]*)$/;

export type Scalar = string | number | boolean | null;

export function readScalar(text: string): Scalar {
  if (NULL.test(text)) return null;
  if (TRUE.test(text)) return true;
  if (FALSE.test(text)) return false;
  if (FRACTION.test(text)) return toNumber(text);
  // A number that would lose digits keeps them as text.
  return WHOLE.test(text) && Number.isSafeInteger(toNumber(text)) ? toNumber(text) : text;
}

function toNumber(text: string): number {
  const unsigned = text.replace(/^[-+]|_/g, '');
  const size = /^0\d+$/.test(unsigned)
    ? parseInt(unsigned, 8)
    : unsigned.split(':').reduce((sum, part) => sum * 60 + Number(part), 0);
  return text.startsWith('-') ? -size : size;
}

/** What a substituted text means where no text will do. Numbers are decimal: `08080` is 8080. */
export function readSubstituted(text: string): Scalar {
  const word = text.trim();
  if (/^[-+]?\d+(?:\.\d+)?$/.test(word)) return Number(word);
  const value = word === '' ? word : readScalar(word);
  return typeof value === 'boolean' || value === null ? value : text;
}
