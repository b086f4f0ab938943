// The build puts the code in this file's place. undici's inflater also reads the `deflate` of
// servers that leave out its header.
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { createInflate } from 'undici/lib/web/fetch/util.js';

/** By the value of `Content-Encoding`. */
export const DECODERS = new Map([
  ['deflate', createInflate],
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['br', createBrotliDecompress],
]);
