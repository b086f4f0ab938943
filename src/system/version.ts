/**
 * How we introduce ourselves to servers and clients. A test keeps the version equal to
 * package.json's.
 */
export const PRODUCT = { name: 'mcp-patchbay', version: '0.3.0' };
