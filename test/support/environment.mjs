import { TestEnvironment } from 'jest-environment-node';
import loopback from './loopback.cjs';

/** Loads the loopback guard once for each worker, outside the sandbox in which jest runs a file. */
export default class extends TestEnvironment {
  async setup() {
    await super.setup();
    this.global.strays = loopback.strays;
    // Node's own returns objects of the outer realm, which jest's strict equality takes for another type.
    this.global.structuredClone = new this.global.Function(
      'value',
      'return value === undefined ? value : JSON.parse(JSON.stringify(value))',
    );
  }
}
