// GitHub's runner reads commands from a step's output: any line that starts with `::`, and `##[`
// anywhere in a line.

export interface Annotation {
  level: 'error' | 'warning';
  title: string;
  message: string;
  file?: string;
  line?: number;
}

export const onGitHub = (): boolean => process.env.GITHUB_ACTIONS === 'true';

/** Spells out what the runner would take for a command. Elsewhere the text stays as it is. */
export function withoutCommands(text: string): string {
  if (!onGitHub()) return text;
  return text.replaceAll('##[', '##\\u{5b}').replace(/^([^\S\r\n]*)::/gm, '$1\\u{3a}:');
}

/** The same for JSON, which keeps its value. None of its lines can start with a colon. */
export function jsonWithoutCommands(json: string): string {
  return onGitHub() ? json.replaceAll('##[', '##\\u005b') : json;
}

const escapeMessage = (text: string): string =>
  withoutCommands(text).replace(/[%\r\n]/g, encodeURIComponent);
const escapeProperty = (text: string): string =>
  escapeMessage(text).replace(/[:,]/g, encodeURIComponent);

export function annotationLine({ level, title, message, file, line }: Annotation): string {
  const properties = Object.entries({ file, line, title })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${escapeProperty(String(value))}`);
  return `::${level} ${properties.join(',')}::${escapeMessage(message)}`;
}
