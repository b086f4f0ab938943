/** Ends a run with one plain line, and fails it on any skip when PATCHBAY_NO_SKIP is set. */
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
    if (process.env.PATCHBAY_NO_SKIP && numPendingTests > 0)
      this.#error = new Error('No test may be skipped here.');
  }

  getLastError() {
    return this.#error;
  }
}
