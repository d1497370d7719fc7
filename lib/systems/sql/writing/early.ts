/** A step that may be taken before its result is needed. It holds one result at most. */
export class Early<Input extends object, Result> {
  #made: { readonly input: Input; readonly result: Result } | undefined;

  constructor(private readonly step: (input: Input) => Result) {}

  prepare(input: Input): Result {
    this.#made = { input, result: this.step(input) };
    return this.#made.result;
  }

  /** What was prepared for this very input is given once. Otherwise the step is taken now. */
  take(input: Input): Result {
    const made = this.#made;
    if (made?.input !== input) return this.step(input);
    this.forget();
    return made.result;
  }

  forget(): void {
    this.#made = undefined;
  }
}
