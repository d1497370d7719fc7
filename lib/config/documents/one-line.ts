const LONGEST_WORD = 300;
const LONGEST_LINE = 2000;

const cut = (text: string, longest: number): string =>
  text.length > longest ? `${text.slice(0, longest)}…` : text;

/** A problem as one line of a list, whatever is in the keys and values that it quotes. */
export const oneLine = (problem: string): string =>
  cut(
    problem.replace(/\S+/g, (word) => cut(word, LONGEST_WORD)),
    LONGEST_LINE,
  ).replace(/\p{Cc}/gu, (control) => JSON.stringify(control).slice(1, -1));
