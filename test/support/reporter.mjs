const LACKS_DATA = /\[skipped: the public data sets/;

/**
 * Ends a run with one plain line, and fails it on any skip when PATCHBAY_NO_SKIP is set. With
 * PATCHBAY_NO_CORPUS, the tests that need the data sets may be skipped.
 */
export default class {
  #error;

  onRunComplete(
    _contexts,
    { numPassedTests, numFailedTests, numRuntimeErrorTestSuites, numPendingTests, testResults },
  ) {
    const skipped = testResults
      .flatMap((file) => file.testResults)
      .filter(({ status }) => status === 'pending');
    const reasons = new Set(
      skipped.flatMap(({ fullName }) => /\[skipped: (.*?)\]/.exec(fullName)?.[1] ?? []),
    );
    for (const reason of reasons) console.log(`Skipped: ${reason}`);
    console.log(
      `${numPassedTests} passed, ${numFailedTests + numRuntimeErrorTestSuites} failed, ${numPendingTests} skipped`,
    );
    const isExcused = ({ fullName }) => process.env.PATCHBAY_NO_CORPUS && LACKS_DATA.test(fullName);
    if (process.env.PATCHBAY_NO_SKIP && !skipped.every(isExcused))
      this.#error = new Error('No test may be skipped here.');
  }

  getLastError() {
    return this.#error;
  }
}
