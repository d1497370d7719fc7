import { sql } from 'kysely';
import type { ReadDialect } from '../../sql/reading/portal.js';
import { streamPortal } from '../../sql/reading/stream.js';

export const reading: ReadDialect = {
  portalFor: streamPortal,
  spell: (value) => sql`case typeof(${value})
    when 'text' then 'text:' || ${value}
    when 'blob' then 'hex:' || hex(${value})
    else 'number:' || quote(${value}) end`,
};
