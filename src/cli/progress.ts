import { cut } from '../system/text.js';
import { safe } from './output.js';

/**
 * One line on stderr that is rewritten on a terminal. In a log it is repeated every few seconds.
 */
export function showProgress(): { update(text: string): void; end(): void } {
  const { stderr } = process;
  const clear = '\r\u001b[K';
  let shownAt = stderr.isTTY ? 0 : Date.now();
  return {
    update(text) {
      if (Date.now() - shownAt < (stderr.isTTY ? 100 : 2000)) return;
      shownAt = Date.now();
      stderr.write(
        stderr.isTTY ? clear + cut(safe(text), (stderr.columns || 80) - 1) : `${safe(text)}\n`,
      );
    },
    end() {
      if (stderr.isTTY) stderr.write(clear);
    },
  };
}
