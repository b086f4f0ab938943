// The build puts the packages' code in this file's place, so that a host can bundle the library.
// They require modules of Node, which fails in a bundle that is an ES module.
export { default as spawn } from 'cross-spawn';
export { default as which } from 'which';
