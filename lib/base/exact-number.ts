/**
 * A number that a JavaScript number would round. It counts and compares as the rounded one, and every
 * sink of this package writes its own digits.
 */
export class ExactNumber extends Number {
  constructor(readonly digits: string) {
    super(digits);
  }

  override toString(): string {
    return this.digits;
  }
}

export const isNumeric = (value: unknown): value is number | bigint | ExactNumber =>
  typeof value === 'number' || typeof value === 'bigint' || value instanceof ExactNumber;
