/** Finds texts by how they start, without looking at all of them. */
export class PrefixIndex {
  readonly #sorted: { text: string; position: number }[];

  constructor(texts: readonly string[]) {
    this.#sorted = texts.map((text, position) => ({ text, position }));
    this.#sorted.sort((a, b) => Number(a.text > b.text) - Number(a.text < b.text));
  }

  /** The texts that start with `prefix`, in their original order. */
  startingWith(prefix: string): string[] {
    let low = 0;
    let high = this.#sorted.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#sorted[middle]?.text ?? '') < prefix) low = middle + 1;
      else high = middle;
    }
    let end = low;
    while (this.#sorted[end]?.text.startsWith(prefix)) end++;
    const found = this.#sorted.slice(low, end).sort((a, b) => a.position - b.position);
    return found.map(({ text }) => text);
  }
}
