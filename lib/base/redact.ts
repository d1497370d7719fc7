/** Puts `mark` in the place of each secret. The longest goes first, since it may hold another. */
export function redact(
  text: string,
  secrets: readonly (string | undefined)[],
  mark = '***',
): string {
  return secrets
    .filter((secret): secret is string => Boolean(secret))
    .sort((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(secret, () => mark), text);
}
