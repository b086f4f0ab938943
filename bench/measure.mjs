// What the benchmarks share: timing, scratch folders, child processes and the table of results.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const at = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
export const BIN = at('dist/bin/patchbay.cjs');

const scratch = mkdtempSync(join(tmpdir(), 'patchbay-bench-'));
const children = new Set();
process.on('exit', () => {
  for (const child of children) child.kill('SIGKILL');
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
});
process.env.PATCHBAY_HOME = join(scratch, 'home');

export function folder(files = {}) {
  const dir = mkdtempSync(join(scratch, 'dir-'));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  }
  return dir;
}

export const percentile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];
export const median = (values) => percentile(values, 0.5);

export async function timed(work) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

/** The median time of each contender. They take turns, so that a noisy moment costs them all. */
export async function race(rounds, contenders) {
  const times = contenders.map(() => []);
  for (let round = -1; round < rounds; round++) {
    for (const [i, work] of contenders.entries()) {
      const ms = await timed(work);
      if (round >= 0) times[i].push(ms);
    }
  }
  return times.map(median);
}

/** Runs a program to its end, and gives what it printed. */
export async function run(command, args, { input, env, cwd, mayFail } = {}) {
  const child = spawn(command, args, { cwd, env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].on('data', (chunk) => {
      output[stream] += chunk;
    });
  }
  child.stdin.on('error', () => {}).end(input);
  const [code] = await once(child, 'close');
  if (code !== 0 && !mayFail)
    throw new Error(`${command} failed: ${output.stderr}${output.stdout.slice(0, 2000)}`);
  return output.stdout;
}

/** Starts a Node program that prints its URL, and ends it when the benchmark ends. */
export async function serve(args, env, pattern = /http:\/\/[^\s"]+/, stream = 'stdout') {
  const stdio = [
    'ignore',
    ...['stdout', 'stderr'].map((each) => (each === stream ? 'pipe' : 'ignore')),
  ];
  const child = spawn(process.execPath, args, { env: { ...process.env, ...env }, stdio });
  children.add(child);
  const url = await new Promise((resolve, reject) => {
    child[stream].on('data', (chunk) => pattern.test(chunk) && resolve(pattern.exec(chunk)[0]));
    child.on('exit', () => reject(new Error(`${args[0]} did not start.`)));
  });
  return { child, url: url.replace(/\/$/, '') };
}

/** Runs a Node program, and gives its output and its peak resident memory in MiB. */
export async function withPeakMemory(args, options) {
  const hook =
    'data:text/javascript,process.on("exit",()=>console.log(process.resourceUsage().maxRSS))';
  const lines = (await run(process.execPath, ['--import', hook, ...args], options))
    .trim()
    .split('\n');
  return { mib: Number(lines.pop()) / 1024, stdout: lines.join('\n') };
}

export const shown = (value) => String(Number(value.toPrecision(3)));

/** Prints one row. A target is `{atLeast}` or `{atMost}`. */
export function report(what, value, { atLeast, atMost, unit = '×', detail = '' } = {}) {
  const target =
    atLeast !== undefined
      ? `≥ ${atLeast}${unit}`
      : atMost !== undefined
        ? `≤ ${atMost}${unit}`
        : '';
  const met = value >= (atLeast ?? value) && value <= (atMost ?? value);
  if (!met) process.exitCode = 1;
  console.log(
    `| ${what} | ${shown(value)}${unit} | ${target}${met ? '' : ', missed'} | ${detail} |`,
  );
}

export const skip = (what, why) => console.log(`| ${what} | not run | | ${why} |`);
