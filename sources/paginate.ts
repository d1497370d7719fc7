import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { connectorSource } from '../lib/io/connector/source.js';
import { paginateOptions, type PaginateOptions, type RecordsIn } from '../lib/io/paging/options.js';
import { pageFeed } from '../lib/io/paging/reader.js';
import { RateGate } from '../lib/strategies/rate/gate.js';

/**
 * Reads a paged API in batches, and fetches only as fast as the pipeline takes them. A page that
 * fails is tried again. With `checkpoint`, the next run goes on after the last finished page.
 */
export function paginate<Page, Cursor = string, T = RecordsIn<Page>>(
  options: PaginateOptions<Page, Cursor, T>,
): Observable<T[]> {
  const settings = settingsOf('paginate', options, paginateOptions);
  const { name = 'paginate', rateLimit } = settings;
  const gate = rateLimit && new RateGate(name, rateLimit);
  return connectorSource('paginate', settings, (context) => pageFeed(settings, gate, context));
}
