/// <reference lib="es2024.string" />

/** Foreign text, such as an error's message, as every database can hold it. */
export function storable(text: string, longest = Infinity): string {
  const short = text.length > longest ? `${text.slice(0, longest - 1)}…` : text;
  return short.toWellFormed().replaceAll('\0', '\uFFFD');
}
