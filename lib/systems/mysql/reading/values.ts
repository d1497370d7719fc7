import type { PoolOptions } from 'mysql2';
import { parseJson } from '../../../io/json/parse-json.js';
import { isoTime, wholeNumber } from '../../sql/reading/values.js';

/** The options of a pool whose values are exact. */
export const exactValues: PoolOptions = {
  supportBigNumbers: true,
  dateStrings: true,
  timezone: 'Z',
  typeCast(field, next) {
    if (field.type === 'JSON' || field.extendedFormat === 'json') {
      const json = field.string('utf8');
      return json === null ? null : parseJson(json);
    }
    const value: unknown = next();
    if (typeof value !== 'string') return value;
    if (field.type === 'LONGLONG') return wholeNumber(value);
    return field.type === 'DATETIME' || field.type === 'TIMESTAMP' ? isoTime(value) : value;
  },
};
