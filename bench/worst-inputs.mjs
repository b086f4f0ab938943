// The worst inputs that we know, at one and ten times their size: time must grow in step, and the
// event loop must stay free. Each case runs in a process of its own, which is ended if it hangs.
import { spawnSync } from 'node:child_process';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { CASES } from './fixtures/worst-cases.mjs';
import { at, folder, median, report, shown, timed } from './measure.mjs';

const ROUNDS = 3;
const HANG_MS = 20_000;

/** The time that `work` takes, and the longest gap between the ticks of a timer meanwhile. */
async function watch(work) {
  let blockMs = 0;
  let tickedAt = performance.now();
  function tick() {
    blockMs = Math.max(blockMs, performance.now() - tickedAt);
    tickedAt = performance.now();
  }
  const timer = setInterval(tick, 1);
  const ms = await timed(work);
  tick();
  clearInterval(timer);
  return { ms, blockMs };
}

async function measure(size, prepare) {
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    const work = await prepare(size);
    globalThis.gc();
    await nextTurn();
    rounds.push(await watch(work));
  }
  return {
    ms: median(rounds.map(({ ms }) => ms)),
    blockMs: median(rounds.map(({ blockMs }) => blockMs)),
  };
}

function reportCase(name, size) {
  const args = [...process.execArgv, at('bench/worst-inputs.mjs'), name];
  const { status, stdout, error } = spawnSync(process.execPath, args, {
    // A killed process cannot remove its scratch folder, so that goes inside this one's.
    env: { ...process.env, TMPDIR: folder() },
    stdio: ['ignore', 'pipe', 'inherit'],
    timeout: HANG_MS,
    killSignal: 'SIGKILL',
  });
  if (status !== 0) {
    const outcome = error?.code === 'ETIMEDOUT' ? `over ${HANG_MS / 1000} s` : 'failed';
    console.log(`| ${name} | ${outcome} | missed | |`);
    process.exitCode = 1;
    return;
  }
  const [small, large] = JSON.parse(stdout);
  const count = size.toLocaleString('en-US');
  report(`${name}: time for each at ${count}, over a tenth`, large.ms / small.ms / 10, {
    atMost: 1.5,
    detail: `${shown(large.ms)} ms, ${shown(small.ms)} ms`,
  });
  report(`${name}: longest block`, Math.max(small.blockMs, large.blockMs), {
    atMost: 250,
    unit: ' ms',
  });
}

const [only] = process.argv.slice(2);
if (only) {
  const [size, prepare] = CASES[only];
  const results = [await measure(size / 10, prepare), await measure(size, prepare)];
  console.log(JSON.stringify(results));
} else {
  for (const [name, [size]] of Object.entries(CASES)) reportCase(name, size);
}
process.exit();
