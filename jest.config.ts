/** @jest-config-loader esbuild-register */
import type { Config } from 'jest';

export default {
  testEnvironment: '<rootDir>/test/support/environment.mjs',
  reporters: ['default', '<rootDir>/test/support/reporter.mjs'],
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  transform: { '^.+\\.ts$': ['@swc/jest', { jsc: { target: 'es2022' } }] },
  setupFilesAfterEnv: ['<rootDir>/test/support/setup.ts'],
  testTimeout: 60_000 * Number(process.env.PATCHBAY_TEST_FUZZ ?? 1),
  // The tests mostly wait for other processes, so one worker per core leaves none idle.
  maxWorkers: '100%',
} satisfies Config;
