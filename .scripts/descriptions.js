// What the editor's hints and the manual say of a described option.

const isOption = (value) => typeof value?.means === 'string' && 'accepts' in value;

/** The descriptions that a module exports, each with its name. */
export const descriptionsIn = (module) =>
  Object.entries(module).filter(
    ([, value]) => typeof value === 'object' && Object.values(value ?? {}).some(isOption),
  );

/** Its default, in Markdown. */
export function defaultOf({ default: value, defaultInWords }) {
  if (defaultInWords !== undefined || value === undefined) return defaultInWords;
  if (typeof value === 'number') return value.toLocaleString('en');
  return `\`${typeof value === 'string' ? `'${JSON.stringify(value).slice(1, -1).replace('\\"', '"')}'` : JSON.stringify(value)}\``;
}

export function commentFor(option) {
  const fallback = defaultOf(option);
  return fallback ? `${option.means} By default, ${fallback}.` : option.means;
}
