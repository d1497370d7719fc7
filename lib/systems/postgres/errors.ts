import { codeOf } from '../sql/errors.js';

// A bad value, a broken constraint, a view's check and `raise`, but not a sequence that has run out.
const ROW_CODES = /^(?!2200H)(2[23]\w{3}|44000|P0001)$/;

// A row met twice in a statement, and a foreign key, unique or exclusion constraint.
const ORDER_CODES = /^(21000|23001|23503|23505|23P01)$/;

// This code also stands for limits of the whole server. Messages are translated, so the server's
// source file tells them apart: an index entry, a row, JSON, search text or an array is too large.
const LIMIT_EXCEEDED = '54000';
const LIMITS_A_VALUE = /^(indextuple|nbt|gin|gist|spg|hashinsert|brin|hio|json|ts|to_ts|array)/;

// A syntax error, or nesting too deep, is the row's only while the server is reading a value.
const UNREADABLE = /^(42601|54001)$/;
const IN_PARAMETER = /^unnamed portal parameter \$\d/m;

export function blamesRow(error: unknown): boolean {
  const code = codeOf(error);
  const { file = '', where = '' } = (error ?? {}) as { file?: string; where?: string };
  if (code === LIMIT_EXCEEDED) return LIMITS_A_VALUE.test(file);
  return UNREADABLE.test(code) ? IN_PARAMETER.test(where) : ROW_CODES.test(code);
}

export const blamesOrder = (error: unknown): boolean => ORDER_CODES.test(codeOf(error));
