/**
 * Where the answers go. `name` are the columns that tell a row from all others. An output with no
 * `format` is a table with no key, which would take a duplicate.
 */
export const OUTPUTS = {
  totals: { name: ['id'], values: ['key', 'previous', 'total'] },
  windows: { name: ['key', 'start'], values: ['until', 'count', 'total', 'most'] },
  sessions: { name: ['key', 'start'], values: ['until', 'count', 'digest'], format: 'csv' },
  pairs: { name: ['order_id', 'payment_id'], values: ['key', 'cents', 'paid'] },
  clicks: { name: ['id'], values: ['key', 'previous', 'total'], format: 'jsonl' },
  tasks: { name: ['id'], values: ['cents'] },
  history: { name: ['id'], values: ['key', 'previous', 'total'] },
  letters: { name: ['id'], values: ['stage'], isAtLeastOnce: true },
};
