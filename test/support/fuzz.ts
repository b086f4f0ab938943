/** Seeded and quick by default. PATCHBAY_TEST_FUZZ=50 runs fifty times as many cases, from a fresh seed. */
export function fuzz(numRuns) {
  const factor = Number(process.env.PATCHBAY_TEST_FUZZ);
  return factor ? { numRuns: numRuns * factor } : { numRuns, seed: 1 };
}
