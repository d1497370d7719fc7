/**
 * Its constructor gives back its argument, so a subclass puts its private fields on that. No
 * comparison sees them, and no copy has them.
 */
// eslint-disable-next-line @typescript-eslint/no-extraneous-class
export class Stamp {
  constructor(target: object) {
    return target;
  }
}
