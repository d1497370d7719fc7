import leven from 'leven';

const MOST_LISTED = 40;

const plain = (name: string): string => name.toLowerCase().replace(/[-_.\s]/g, '');

/** The name that `word` is most likely a slip for. */
export function closest(word: string, names: readonly string[]): string | undefined {
  const typed = plain(word);
  const allowed = Math.min(3, Math.max(typed.length > 3 ? 2 : 1, Math.floor(typed.length / 4)));
  const distance = (name: string): number =>
    leven(typed, plain(name), { maxDistance: allowed + 1 });
  const [best] = names
    .filter((name) => distance(name) <= allowed)
    .sort((a, b) => distance(a) - distance(b));
  const holders = names.filter((name) => typed.length > 3 && plain(name).includes(typed));
  return best ?? (holders.length === 1 ? holders[0] : undefined);
}

/** A sentence with the closest of `names`, or else with all of them. */
export function suggest(word: string, names: readonly string[]): string {
  const name = closest(word, names);
  if (name !== undefined) return `Did you mean '${name}'?`;
  if (names.length === 0) return 'There are none.';
  const rest = names.length > MOST_LISTED ? ', …' : '.';
  return `There are: ${names.slice(0, MOST_LISTED).join(', ')}${rest}`;
}
