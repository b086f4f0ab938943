// The build puts this one function in this file's place, and leaves out the package's tables.
export { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
