// A URL with `${NAME}` in its path or query, which the entry's credential fills.

// Parsing a URL percent-encodes the braces in its path.
const REFERENCE = /\$(?:\{|%7B)([A-Za-z_]\w*)(?:\}|%7D)/g;
const BEFORE_PATH = /^[a-z]+:[/\\]*[^/\\?#]*/i;

export function variablesInUrl(url: string): string[] {
  return [...new Set(Array.from(url.matchAll(REFERENCE), ([, name = '']) => name))];
}

export function isTemplate(url: string): boolean {
  return url.search(REFERENCE) >= 0;
}

export function fillTemplate(text: string, fill: (name: string) => string): string {
  return text.replace(REFERENCE, (_reference, name) => fill(name));
}

/** With each reference as a person writes it. */
export function readableTemplate(url: string): string {
  return fillTemplate(url, (name) => `\${${name}}`);
}

/** A value in the host would decide where the credential goes. */
export function refersOnlyInPathOrQuery(url: string): boolean {
  const [start = ''] = BEFORE_PATH.exec(url) ?? [];
  const [, ...fragment] = url.split('#');
  return !isTemplate(start) && !fragment.some(isTemplate);
}
