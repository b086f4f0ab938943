/** Clients name tools with patterns, in which `*` is any text and `?` any one character. */
export const isPattern = (name: string): boolean => /[*?]/.test(name);

/** The patterns that the rest of a text must match, when the text starts with `start`. */
export function after(pattern: string, start: string): string[] {
  let rests = [pattern];
  for (const character of start) {
    const next = rests.flatMap((rest) => {
      const plain = rest.replace(/^\*+/, '');
      const fits = plain.startsWith('?') ? 1 : plain.startsWith(character) ? character.length : 0;
      return [...(plain === rest ? [] : [rest]), ...(fits ? [plain.slice(fits)] : [])];
    });
    rests = [...new Set(next)];
  }
  return rests;
}

export function matches(pattern: string, name: string): boolean {
  return after(pattern, name).some((rest) => /^\**$/.test(rest));
}
