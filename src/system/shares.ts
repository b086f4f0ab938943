/** Past the limit, a scope may still hold this part of it. */
const ASSURED_PART = 1 / 8;

/**
 * Places that scopes compete for. One scope may take all `limit` of them. Running work cannot be
 * taken back, so a reserve of the same size serves the scopes that hold little. No scope ever holds
 * more than `limit`, and all together never more than twice that.
 */
export class Shares {
  readonly #held = new Map<string, number>();
  readonly #limit: number;
  #total = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  heldBy(scope: string): number {
    return this.#held.get(scope) ?? 0;
  }

  /** False when there is no place for this scope now. */
  take(scope: string): boolean {
    const held = this.heldBy(scope);
    const holdsLittle = held < this.#limit * ASSURED_PART;
    const most = holdsLittle ? 2 * this.#limit : this.#limit;
    if (this.#total >= most) return false;
    this.#held.set(scope, held + 1);
    this.#total++;
    return true;
  }

  giveBack(scope: string): void {
    const held = this.heldBy(scope) - 1;
    if (held > 0) this.#held.set(scope, held);
    else this.#held.delete(scope);
    this.#total--;
  }
}
