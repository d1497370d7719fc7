// Each gives its input to a parser. An `AssertionError` says that the parser gave a wrong value.
import assert from 'node:assert/strict';
import * as client from '@platformatic/kafka';
import pg from 'pg';
import { pagingOf } from '../../../lib/apps/job/blocks/http/paging.js';
import * as sums from '../../../lib/apps/job/blocks/stateful/decimal.js';
import { MAX_RETRY_AFTER_MS, retryAfterMs } from '../../../lib/base/retry-after.js';
import { folderFinder } from '../../../lib/io/files/partitions.js';
import { Finished } from '../../../lib/io/folders/finished.js';
import { folderFieldsOf, isPassedOver, matcherOf } from '../../../lib/io/folders/pattern.js';
import { charsetOf, formatOf } from '../../../lib/io/http/content-type.js';
import { findMistake } from '../../../lib/io/json/find-mistake.js';
import { parseJson } from '../../../lib/io/json/parse-json.js';
import { toJson } from '../../../lib/io/json/to-json.js';
import { cursorIn, positionIn } from '../../../lib/io/paging/position.js';
import { bytesText } from '../../../lib/io/values/bytes.js';
import { momentText, parseMoment } from '../../../lib/io/values/time.js';
import { tracingBy } from '../../../lib/strategies/open-telemetry.js';
import { decodeState } from '../../../lib/strategies/stores/format.js';
import { timeReader } from '../../../lib/strategies/time/event-time.js';
import { Partition } from '../../../lib/systems/kafka/reading/partition.js';
import * as mysql from '../../../lib/systems/mysql/times.js';
import { toBytes } from '../../../lib/systems/sql/columns/texts.js';
import { arrayOf } from '../../../lib/systems/postgres/arrays.js';
import { parseNote } from '../../../lib/systems/postgres/changes/note.js';
import { Pgoutput } from '../../../lib/systems/postgres/changes/pgoutput.js';
import { parseProgress } from '../../../lib/systems/postgres/changes/progress.js';
import { RowMaker } from '../../../lib/systems/postgres/changes/rows.js';
import * as postgres from '../../../lib/systems/postgres/times.js';
import * as numbers from '../../../lib/systems/sql/columns/numbers.js';
import { BEGIN, COMMIT, INSERT, RELATION } from '../inputs/wire.js';

const ORIGIN = { isRead: false, isUtc: true };
const KINDS = ['date', 'time', 'instant'];

const into =
  (converters) =>
  (text, { column }) =>
    converters[column](text, ORIGIN);

const CHECKPOINT_READERS = [
  (text) => Finished.from('test', text),
  (text) => cursorIn('test', positionIn('test', text)),
  (text) => parseProgress(text, 'test'),
  (text) => parseNote(text, 'test'),
];

const PARSERS = {
  kafka(_text, { bytes }) {
    const partition = new Partition(client, { topic: 't', partition: 0 }, 0);
    partition.add({ records: Buffer.from(bytes), aborted: [], end: Infinity });
    const offsets = partition.take(Infinity, Infinity).map(({ offset }) => offset);
    assert.ok(offsets.every((offset, at) => offset > (offsets[at - 1] ?? -1)));
    assert.ok(partition.position > (offsets.at(-1) ?? -1), 'The position has gone back.');
  },

  pgoutput(_text, { bytes }) {
    const entries = [];
    const pgoutput = new Pgoutput((entry) => entries.push(entry));
    for (const message of [RELATION, BEGIN, bytes, INSERT, COMMIT])
      pgoutput.read(Buffer.from(message), 0);
    for (const { kind, position, after, relation, relations, old, cells } of entries) {
      for (const place of [position, after]) assert.match(place, /^[\da-f]{16}-[\da-f]{12}$/);
      if (kind === 'truncate') assert.ok(relations.every(Boolean));
      for (const row of [old, cells].filter(Boolean))
        assert.equal(row.length, relation.fields.length);
    }
  },

  json(text) {
    let value;
    try {
      value = parseJson(text);
    } catch (error) {
      throw new SyntaxError(findMistake(text, error), { cause: error });
    }
    const written = toJson(value);
    assert.equal(toJson(parseJson(written)), written);
    assert.deepEqual(JSON.parse(written), JSON.parse(text));
  },

  state: (text) => decodeState('test', text),

  checkpoint: (text, { reader }) => CHECKPOINT_READERS[reader](text),

  async link(text) {
    const url = new URL('http://api.test/a');
    const paging = await pagingOf({}, url, { label: 'test' });
    const answer = { url, headers: { get: () => text }, body: {} };
    const next = paging.next(answer, { count: 1 });
    if (next !== undefined) assert.equal(new URL(next).origin, url.origin);
  },

  retryAfter(text) {
    const ms = retryAfterMs({ 'retry-after': text }) ?? 0;
    assert.ok(ms >= 0 && ms <= MAX_RETRY_AFTER_MS);
  },

  traceparent(text) {
    const trace = tracingBy({}, 'test').traceOf(text);
    if (trace) assert.equal(text.trim().slice(3, 52), `${trace.traceId}-${trace.spanId}`);
  },

  contentType: (text) => [charsetOf(text), formatOf(text)],

  time(text) {
    const moment = parseMoment(text);
    if (moment) assert.deepEqual(parseMoment(momentText(moment)), moment);
    const ms = timeReader('test')(text);
    // The two readers of ISO 8601 agree.
    if (moment) assert.ok(Math.abs(Number(moment.nanos / 1_000_000n) - ms) <= 1);
  },

  numberColumn: into([
    numbers.toInteger,
    numbers.toDecimal(10, 2),
    numbers.toFloat(32),
    numbers.toFloat(64),
  ]),

  sum(text) {
    const decimal = sums.decimalOf(text);
    if (!decimal) return;
    assert.deepEqual(numbers.decimalOf(String(sums.valueOf(decimal))), numbers.decimalOf(text));
  },

  timeColumn: into([
    ...KINDS.map((kind) => postgres.toTime(kind, 6)),
    ...KINDS.map((kind) => mysql.toTime(kind, 6, 2 ** 31 - 1)),
    postgres.toZonedTime(6),
    postgres.toInterval(6),
    postgres.toRange('tstzrange'),
    postgres.toRange('daterange'),
  ]),

  arrayColumn: into(
    [numbers.toInteger, String].map((convert) => arrayOf({ convert }, 'any').convert),
  ),

  postgresValue(text, { type, form }) {
    const field = { name: 'a', dataTypeID: type, dataTypeModifier: -1, format: 'text' };
    new RowMaker(pg.types, [field], { form, declare: () => undefined }).of([text]);
  },

  bytea(text, { form }) {
    // As a file's text for a column of bytes: hex is decoded whole, and any other text is kept.
    const bytes = toBytes(text);
    const isHex = /^\\x([\da-f]{2})*$/i.test(text);
    assert.equal(isHex ? bytesText(bytes) : bytes.toString(), isHex ? text.toLowerCase() : text);

    // As a server's text. Every session is set to hex, and pg's parser of the older form can loop.
    const field = { name: 'a', dataTypeID: 17, dataTypeModifier: -1, format: 'text' };
    const rows = new RowMaker(pg.types, [field], { form, declare: () => undefined });
    assert.deepEqual(rows.of([bytesText(bytes)]).a, bytes);
    rows.of([`\\x${text}`]);
  },

  partition(text) {
    const folder = folderFinder('test', 'k')({ k: text });
    assert.match(folder, /^k=[^/\\]*\/$/);
    assert.ok(!isPassedOver(folder.slice(0, -1), '**', true));
    assert.ok(matcherOf('**/*.csv', { dot: true })(`${folder}a.csv`));
    assert.equal(folderFieldsOf(`out/${folder}a.csv`, 'out/').get('k'), text);
  },

  glob(text) {
    const isMatch = matcherOf(text || 'a');
    assert.ok(isMatch(text || 'a'));
    isMatch('in/day=12/orders-2026-03-04.csv');
  },
};

export async function parse(input) {
  await PARSERS[input.parser](Buffer.from(input.bytes).toString(), input);
}
