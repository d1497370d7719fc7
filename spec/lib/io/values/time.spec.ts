import fc from 'fast-check';
import { expect, it } from 'vitest';
import { momentText, parseMoment, spelled, spellingOf } from '../../../../lib/io/values/time.js';

it.each([
  ['2024-03-04', 'date', '2024-03-04'],
  ['09:30', 'time', '09:30:00'],
  ['24:00:00', 'time', '24:00:00'],
  ['2024-03-10 02:30:00.123456', 'timestamp', '2024-03-10T02:30:00.123456'],
  ['2025-06-02T09:40:00.500+02:00', 'instant', '2025-06-02T07:40:00.5Z'],
  ['1883-01-01 00:00:00-04:56:02', 'instant', '1883-01-01T04:56:02Z'],
  ['-000043-03-15', 'date', '-000043-03-15'],
  ['+294276-12-31T23:59:59.999999', 'timestamp', '+294276-12-31T23:59:59.999999'],
])('%s is a %s', (text, kind, spelling) => {
  const moment = parseMoment(text);
  expect([moment.kind, momentText(moment)]).toEqual([kind, spelling]);
});

it.each([
  '',
  '2023-02-29',
  '0000-00-00',
  '04/03/2024',
  '2024-03-0409:30',
  '25:00',
  '09:30Z',
  '2024-03-04T09:30+25:00',
  '2024-03-04T09:30+05:60',
  '09:30:00.1234567891',
])('%j is none', (text) => expect(parseMoment(text)).toBeUndefined());

it('agrees with Date, and reads back what it writes', () => {
  fc.assert(
    fc.property(fc.date({ noInvalidDate: true }), (date) => {
      const moment = parseMoment(date.toISOString());
      expect(moment.nanos).toBe(BigInt(date.getTime()) * 1_000_000n);
      expect(parseMoment(momentText(moment))).toEqual(moment);
    }),
  );
});

it('a Date stays plain, and keeps its spelling until it is changed', () => {
  const date = spelled(new Date(5), '1970-01-01T00:00:00.005001Z');
  expect([date, spellingOf(date)]).toStrictEqual([new Date(5), '1970-01-01T00:00:00.005001Z']);
  date.setTime(6);
  expect([spellingOf(date), spellingOf(new Date(5))]).toEqual([undefined, undefined]);
});
