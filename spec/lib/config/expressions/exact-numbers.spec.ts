import { expect, test } from 'vitest';
import { compileExpression } from '../../../../lib/config/expressions/compile.js';
import { parseJson } from '../../../../lib/io/json/parse-json.js';
import { toJson } from '../../../../lib/io/json/to-json.js';

const DIGITS = '1.50000000000000000001';
const record = parseJson(`{"n":${DIGITS},"m":${DIGITS},"all":[${DIGITS},2]}`);

test.each([
  ['jmespath', '{a: n}', `{"a":${DIGITS}}`],
  ['jmespath', '[n > `1`, n == m, type(n), floor(n)]', '[true,true,"number",1]'],
  ['jmespath', '[sum(all), min(all), sort(all)[0]]', `[3.5,${DIGITS},${DIGITS}]`],
  ['jmespath', '[to_string(n), concat([n])]', `["${DIGITS}","${DIGITS}"]`],
  ['sql', 'n * 2', '3'],
] as const)('a long decimal in %s: %s', async (language, expression, json) => {
  const { one } = await compileExpression(
    { language, expression },
    { refuse: expect.fail as never },
    [],
  );
  expect(toJson(one(record))).toBe(json);
});
