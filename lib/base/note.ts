// What an object remembers of how it was read. No comparison sees a note, and no plain copy has it.

/** Its constructor gives back its argument, so a subclass puts its private fields on that. */
// eslint-disable-next-line @typescript-eslint/no-extraneous-class
class Stamp {
  constructor(target: object) {
    return target;
  }
}

/** Plain data, so that it can go to a worker with its object. */
export interface Note {
  /** The text that the object stands for, and what tells whether it has changed since. */
  readonly spelling?: string;
  readonly state?: unknown;
  /** The JSON that it was parsed from. */
  readonly json?: string;
}

class Noted extends Stamp {
  readonly #note: Note;

  constructor(value: object, note: Note) {
    super(value);
    this.#note = note;
  }

  static noteOf(value: object): Note | undefined {
    return #note in value ? value.#note : undefined;
  }
}

/** For a new object, which has no note yet. */
export const withNote = <Value extends object>(value: Value, note: Note | undefined): Value =>
  note ? (new Noted(value, note) as object as Value) : value;

export const noteOf = (value: object): Note | undefined => Noted.noteOf(value);
