export interface SmootherOptions {
  /** The seconds in which the offset halves. The default is 0.05. */
  halfLife?: number;
  /** The offset beyond which the jump is shown after all. */
  snap?: number;
}

/** Hides the jump that a correction makes in one drawn value, such as a fighter's x. Draw the value plus `offset`. */
export class Smoother {
  private left = 0;

  constructor(private readonly options: SmootherOptions = {}) {}

  /** Takes the value in the two states of a frame's `correction`. */
  correct(mispredicted: number, corrected: number): void {
    this.left += mispredicted - corrected;
    if (Math.abs(this.left) > (this.options.snap ?? Infinity)) this.left = 0;
  }

  /** Lets some seconds pass, and returns what to add to the value. */
  offset(seconds: number): number {
    if (seconds > 0) this.left *= 2 ** (-seconds / (this.options.halfLife ?? 0.05));
    return this.left;
  }
}
