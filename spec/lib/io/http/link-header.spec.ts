import { expect, it } from 'vitest';
import { linksIn } from '../../../../lib/io/http/link-header.js';

it.each([
  ['</1>; rel="first", </2>; rel="next"', '/2'],
  ['<page2>;REL=Next', 'page2'],
  ['</2?a=1,2;b>; title="a <b>, \\"c\\""; rel="last next"', '/2?a=1,2;b'],
  ['</old>; rel="next-archive", </2>; rel=next', '/2'],
  ['</1>; title="; rel=next"; rel=prev', undefined],
  ['; rel=next', undefined],
  [null, undefined],
])('the next link of %j is %j', (header, next) => {
  expect(linksIn(header).get('next')).toBe(next);
});
