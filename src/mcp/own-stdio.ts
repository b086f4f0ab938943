import type { Transport } from '@modelcontextprotocol/server';
import { stringifyExact } from '../system/exact-json.js';
import { DEFAULT_LIMITS } from '../system/limits.js';
import { type Gate, lineReader, withExactData } from './message-text.js';

/** This process's stdio, towards the client that started it. The SDK's rounds long numbers. */
export function ownStdio(): Transport {
  const { stdin, stdout } = process;
  let closed = false;
  let chars = 0;

  // A client whose line does not end is hung up on.
  const gate: Gate = {
    admits(piece) {
      chars += piece.length;
      if (chars > DEFAULT_LIMITS.replyBytes) stdin.destroy();
      return chars <= DEFAULT_LIMITS.replyBytes;
    },
    next() {
      chars = 0;
    },
  };
  const read = lineReader(gate, (line) => {
    try {
      transport.onmessage?.(JSON.parse(withExactData(line)));
    } catch (error) {
      transport.onerror?.(error as Error);
    }
  });

  async function close(): Promise<void> {
    if (closed) return;
    closed = true;
    stdin.off('data', read).pause();
    transport.onclose?.();
  }

  const transport: Transport = {
    async start() {
      stdin.setEncoding('utf8').on('data', read).on('end', close).on('close', close);
      for (const stream of [stdin, stdout]) stream.on('error', close);
    },
    send: (message) =>
      new Promise((sent, failed) => {
        stdout.write(`${stringifyExact(message)}\n`, (error) => (error ? failed(error) : sent()));
      }),
    close,
  };
  return transport;
}
