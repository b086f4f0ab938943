// The build puts the package's code in this file's place, so that a host can bundle the library.
// Its `main` is UMD, whose `require` calls no bundler can follow.
export type { Node, ParseError } from 'jsonc-parser';
export { parseTree, printParseErrorCode, visit } from 'jsonc-parser';
