// How many of the tools that a task needs are among the first 20, with its steps as the queries.
import { existsSync, readFileSync } from 'node:fs';
import MiniSearch from 'minisearch';
import { stemmer } from 'stemmer';
import { connectAgent, defineTool, memoryStore } from '../dist/index.js';
import { toolRanker } from '../dist/registry/rank-tools.js';
import { race, report, shown, skip } from './measure.mjs';
import { corpus } from './registry.mjs';

const PAGE = 20;
const POINTS_AHEAD = 5;
/** The weight that our ranking gives a name, so that MiniSearch has the same advantage. */
const NAME_BOOST = 3;
const LARGE = { tools: 5000, queries: 20, descriptionChars: 10_000, rounds: 3 };
const FILES = ['tool-schemas.jsonl', 'tool-tasks.jsonl'].map((name) => corpus(name));

function readLines(path) {
  const lines = readFileSync(path, 'utf8').trim().split('\n');
  return lines.map((line) => JSON.parse(line));
}

/** All tools as if on one server, which can have a name only once. */
function onOneServer(servers) {
  const byName = new Map();
  for (const { name, title, description, inputSchema } of servers.flatMap(({ tools }) => tools)) {
    if (byName.has(name)) continue;
    byName.set(name, { name, title, description: description ?? '', inputSchema });
  }
  return [...byName.values()];
}

function parametersOf({ inputSchema }) {
  const properties = Object.entries(inputSchema?.properties ?? {});
  return properties.map(([name, { description = '' }]) => `${name} ${description}`).join(' ');
}

/** MiniSearch with stemming and split names. The queries take turns. */
function miniSearchOf(tools, searchOptions) {
  const index = new MiniSearch({
    fields: ['name', 'description', 'parameters'],
    searchOptions,
    processTerm: (term) => stemmer(term.toLowerCase()),
  });
  for (const [id, tool] of tools.entries()) {
    const name = tool.name.replace(/([a-z])([A-Z])/g, '$1 $2');
    index.add({ id, name, description: tool.description, parameters: parametersOf(tool) });
  }
  return (queries) => {
    const rankings = queries.map((query) => index.search(query));
    const turns = Array.from({ length: PAGE }, (_, turn) =>
      rankings.flatMap((ranking) => ranking[turn] ?? []),
    );
    return [...new Set(turns.flat().map(({ id }) => tools[id].name))];
  };
}

/** The percentage found of all needed tools, and the mean of each task's percentage. */
function recallOf(tasks, search) {
  let found = 0;
  let needed = 0;
  let shares = 0;
  for (const task of tasks) {
    const page = search(task.steps).slice(0, PAGE);
    const wanted = [...new Set(task.tools)];
    const hits = wanted.filter((name) => page.includes(name)).length;
    found += hits;
    needed += wanted.length;
    shares += hits / wanted.length;
  }
  return { overall: (100 * found) / needed, byTask: (100 * shares) / tasks.length, needed };
}

function measureRecall(tools, tasks) {
  const rank = toolRanker(tools);
  const ours = recallOf(tasks, (steps) => rank(steps).map(({ tool }) => tool.name));
  const plain = recallOf(tasks, miniSearchOf(tools, {}));
  const boosted = recallOf(tasks, miniSearchOf(tools, { boost: { name: NAME_BOOST } }));
  const labels = {
    overall: `${ours.needed} needed tools: in the first ${PAGE} of ${tools.length}`,
    byTask: `The same, as the mean of ${tasks.length} tasks`,
  };
  for (const [key, label] of Object.entries(labels)) {
    report(label, ours[key], {
      atLeast: Number(shown(boosted[key] + POINTS_AHEAD)),
      unit: '%',
      detail: `MiniSearch ${shown(plain[key])}%, with names boosted ${shown(boosted[key])}%`,
    });
  }
}

async function measureSpeed(tools, tasks) {
  const many = Array.from({ length: LARGE.tools }, (_, i) => {
    const tool = tools[i % tools.length];
    const description = ''.padEnd(LARGE.descriptionChars, `${tool.description} `);
    return { ...tool, name: `${tool.name}_${i}`, description };
  });
  const queries = tasks.flatMap(({ steps }) => steps).slice(0, LARGE.queries);
  const [ms] = await race(LARGE.rounds, [() => toolRanker(many)(queries)]);
  report(`${LARGE.tools} tools with long descriptions, ${LARGE.queries} queries`, ms, {
    unit: ' ms',
  });
}

/** An agent whose servers have these tools. */
function agentWith(servers) {
  const named = servers.map(({ server, tools }, index) => ({
    name: `${server.replace(/[^\w-]+/g, '-').slice(0, 30)}-${index}`,
    tools: tools.map(({ name, description, inputSchema }) =>
      defineTool({
        name: name.replace(/[^\w.-]/g, '_'),
        description: description || name,
        inputSchema,
        run() {},
      }),
    ),
  }));
  const mcpServers = named.map(({ name }) => ({ name, transport: 'bundle', bundle: name }));
  return connectAgent(
    { mcpServers },
    { store: memoryStore(), bundles: named, connectWaitMs: 60_000 },
  );
}

async function measureAgent(servers, tasks) {
  const charsOf = (tools) =>
    JSON.stringify(
      Object.values(tools).map(({ name, description, inputSchema }) => ({
        name,
        description,
        inputSchema,
      })),
    ).length;
  const agent = await agentWith(servers);
  report('What a model is given at each step', charsOf(agent.modelTools), {
    atMost: 4000,
    unit: ' characters',
    detail: `${charsOf(agent.tools)} for all ${Object.keys(agent.tools).length} tools`,
  });
  const sizes = [];
  for (const input of [{}, ...tasks.map(({ steps }) => ({ queries: steps }))]) {
    sizes.push((await agent.modelTools.search_tools.run(input)).content[0].text.length);
  }
  report('The largest search result', Math.max(...sizes), { atMost: 12_000, unit: ' characters' });
  await agent.close();

  const large = await agentWith(Array(10).fill(servers).flat());
  const { run } = large.modelTools.search_tools;
  let next = 0;
  await run({ queries: ['warm'] });
  const [ms] = await race(tasks.length, [
    () => run({ queries: tasks[next++ % tasks.length].steps }),
  ]);
  report(`A task's search among ${Object.keys(large.tools).length} tools`, ms, {
    atMost: 20,
    unit: ' ms',
  });
  await large.close();
}

if (FILES.every((path) => existsSync(path))) {
  const [servers, tasks] = FILES.map(readLines);
  const tools = onOneServer(servers);
  measureRecall(tools, tasks);
  await measureSpeed(tools, tasks);
  await measureAgent(servers, tasks);
} else {
  skip('Tool search', 'PATCHBAY_CORPUS has no tool schemas and tasks');
}
