// The build puts the package's code in this file's place, so that a host can bundle the library.
// It requires modules of Node, which fails in a bundle that is an ES module.
export type { CollectionTag, Node, ParsedNode } from 'yaml';
export {
  Alias,
  CST,
  Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  Pair,
  parseDocument,
  Scalar,
  stringify,
  visit,
  YAMLMap,
  YAMLSeq,
} from 'yaml';
