// The build puts the package's code in this file's place, so that a host can bundle the library.
// It requires modules of Node, which fails in a bundle that is an ES module.
export { default as spawn } from 'cross-spawn';
