import type { Rule } from '../../base/options.js';

/** A broker may hang up on a client that sends any of these, and would do so again at each retry. */
const FORBIDDEN = /[\p{Cc}\p{Cs}\p{Noncharacter_Code_Point}]/u;

/** What the protocol can carry as text. */
export const isWireText = (value: unknown): value is string =>
  typeof value === 'string' && !FORBIDDEN.test(value) && Buffer.byteLength(value) <= 65_535;

export const topicRule: Rule<string> = {
  takes: 'a topic of up to 65,535 bytes, with no wildcard, control character or $ at its start',
  accepts: (value) => isWireText(value) && /^[^$+#][^+#]*$/.test(value),
  shape: { type: 'string' },
};

const isLevel = (level: string, at: number, all: readonly string[]): boolean =>
  level === '+' || (level === '#' && at === all.length - 1) || !/[+#]/.test(level);

export const filterRule: Rule<string> = {
  takes: 'a topic, in which + may stand for one level and a last # for any number',
  accepts: (value) => isWireText(value) && value !== '' && value.split('/').every(isLevel),
  shape: { type: 'string' },
};

/** A filter without the prefix by which several clients share its messages. */
export const unshared = (filter: string): string => filter.replace(/^\$(share\/[^/]+|queue)\//, '');

/** Gives what tells whether a topic is among those that these filters ask for. */
export function matcherOf(filters: readonly string[]): (topic: string) => boolean {
  const patterns = filters.map((one) => unshared(one).split('/'));
  return (topic) => {
    const levels = topic.split('/');
    return patterns.some(
      (pattern) =>
        (pattern.at(-1) === '#'
          ? levels.length >= pattern.length - 1
          : levels.length === pattern.length) &&
        pattern.every((level, at) => level === '#' || level === '+' || level === levels[at]),
    );
  };
}
