import leven from 'leven';

const plain = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
const digitsOf = (name: string): string => name.replace(/\D/g, '');

/** Stricter than a suggestion, since a record is rejected for it: `line1` is not `line2`, nor `id` `ip`. */
export function isMisspelling(given: string, meant: string): boolean {
  const [one, other] = [plain(given), plain(meant)];
  if (one === other) return one !== '';
  const length = Math.max(one.length, other.length);
  if (length < 4 || digitsOf(one) !== digitsOf(other)) return false;
  const distance = leven(one, other, { maxDistance: 3 });
  // Two letters that have changed places count as two edits.
  const isSwap = distance === 2 && one.length === other.length && hasSwap(one, other);
  return distance === 1 || isSwap || (distance === 2 && length >= 12);
}

function hasSwap(one: string, other: string): boolean {
  let at = 0;
  while (one[at] === other[at]) at++;
  return one.slice(0, at) + one.charAt(at + 1) + one.charAt(at) + one.slice(at + 2) === other;
}
