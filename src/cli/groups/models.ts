import type { Command } from 'commander';
import { compact, noCompact, oneOf, run } from '../declare.js';

export function declareModels(program: Command): void {
  const load = () => import('../commands/model.js');
  program.commandsGroup('For models:');

  program
    .command('tool')
    .description("run one of the six tools with a model's trust")
    .argument('<name>')
    .argument('[json]', 'its input, or - for stdin', '{}')
    .addOption(compact())
    .addOption(noCompact())
    .action(run(load, 'tool'));

  program
    .command('skill')
    .description('print the skill, or install it for a coding agent')
    .addOption(oneOf('--name <name>', 'which skill', ['agent-builder-mcp', 'bundle-authoring']))
    .option('--install <dir>', 'write DIR/<name>/SKILL.md')
    .action(run(load, 'skill'));

  program
    .command('mcp')
    .description('serve the skill and the six tools over MCP on stdio')
    .addOption(compact())
    .addOption(noCompact())
    .action(run(() => import('../commands/mcp.js'), 'mcp'));

  program
    .command('run')
    .description("serve the agent's allowed tools over MCP on stdio, for a client such as Cursor")
    .argument('[servers...]', 'with one, its tools have no prefix')
    .action(run(() => import('../commands/run.js'), 'run'));
}
