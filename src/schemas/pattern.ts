// The engine compiles a pattern when it is first used, and no time limit can stop that step. It is
// far slower for text beyond Latin-1, most of all with Unicode properties such as \p{L}.
const LONGEST_PATTERN = 10_000;
const LONGEST_FOR_WIDE_TEXT = 500;
const MOST_PROPERTIES_FOR_WIDE_TEXT = 6;
const BEYOND_LATIN_1 = /[\u0100-\uffff]/;

interface Pattern {
  /** Throws a `RangeError` when matching this text would cost too much. */
  test(text: string): boolean;
  /** Ajv tells patterns apart by this. */
  toString(): string;
}

/** Patterns written for other languages often have escapes that the `u` flag does not allow. */
function tolerantRegExp(source: string, flags: string): RegExp {
  try {
    return new RegExp(source, flags);
  } catch {
    return new RegExp(source);
  }
}

/** A schema's pattern, for Ajv. */
export function toPattern(source: string, flags: string): Pattern {
  const regExp = source.length > LONGEST_PATTERN ? undefined : tolerantRegExp(source, flags);
  const properties = source.match(/\\p\{/gi)?.length ?? 0;
  const isCostlyForWideText =
    source.length > LONGEST_FOR_WIDE_TEXT || properties > MOST_PROPERTIES_FOR_WIDE_TEXT;
  return {
    test(text) {
      if (!regExp || (isCostlyForWideText && BEYOND_LATIN_1.test(text))) {
        throw new RangeError('The pattern is too costly to compile.');
      }
      return regExp.test(text);
    },
    toString: () => source,
  };
}
