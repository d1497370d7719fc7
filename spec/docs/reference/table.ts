import { digits } from '../../../lib/base/options.js';
import { choicesOf, isShape, propertiesOf, type Shape } from './shape.js';

const KINDS: Partial<Record<string, string>> = {
  string: 'text',
  integer: 'whole number',
  boolean: '`true` or `false`',
  null: '`null`',
  object: 'map',
};

const code = (value: unknown): string =>
  `\`${typeof value === 'string' && /^\w/.test(value) ? value : JSON.stringify(value)}\``;

const formsOf = (shape: Shape): Shape[] => {
  const { anyOf, oneOf, type } = shape;
  if (Array.isArray(type)) return type.map((one) => ({ ...shape, type: one }));
  return (anyOf ?? oneOf)?.flatMap(formsOf) ?? [shape];
};

const isExpression = (shape: Shape): boolean =>
  Object.keys(shape.properties ?? {}).join() === 'expression,language';

function range({ minimum, exclusiveMinimum: above, maximum }: Shape): string {
  const isLimit = (bound: unknown): bound is number =>
    typeof bound === 'number' && Math.abs(bound) < Number.MAX_SAFE_INTEGER;
  return [
    isLimit(minimum) ? ` from ${digits(minimum)}` : '',
    isLimit(above) ? ` above ${digits(above)}` : '',
    isLimit(maximum) ? ` to ${digits(maximum)}` : '',
  ].join('');
}

function takes(shape: Shape): string {
  const each = (inner: unknown): string =>
    isShape(inner) && takes(inner) !== 'anything' ? ` (each: ${takes(inner)})` : '';
  const forms = formsOf(shape).flatMap((form) => {
    if (choicesOf(form).length > 0) return choicesOf(form).map(code);
    if (isExpression(form)) return '[expression](#expressions)';
    if (form.type === 'array') {
      return `list${form.maxItems ? ` of up to ${digits(form.maxItems)}` : ''}${each(form.items)}`;
    }
    if (typeof form.type !== 'string') return 'anything';
    const length = form.maxLength ? ` of up to ${digits(form.maxLength)} characters` : '';
    return (KINDS[form.type] ?? form.type) + range(form) + length + each(form.additionalProperties);
  });
  return [...new Set(forms)].join(' or ');
}

function rowsOf(shape: Shape, prefix: string): string[][] {
  return formsOf(shape).flatMap((form) => {
    if (prefix && isExpression(form)) return [];
    if (isShape(form.items)) return rowsOf(form.items, prefix.replace(/\.$/, '[].'));
    return propertiesOf(form).flatMap(([key, inner]) => {
      const absent = form.required?.includes(key) ? 'required' : '';
      const fallback = inner.default === undefined ? absent : code(inner.default);
      const row = [code(prefix + key), takes(inner), fallback, inner.description ?? ''];
      return [row, ...rowsOf(inner, `${prefix}${key}.`)];
    });
  });
}

/** A Markdown table of the keys of a map, and of the maps within it. */
export function tableOf(shape: Shape): string {
  const rows = rowsOf(shape, '');
  if (rows.length === 0) return 'It has no options.';
  return [['Key', 'Takes', 'Default', 'Meaning'], Array<string>(4).fill('---'), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`)
    .join('\n');
}
