import type { Command } from 'commander';
import { run } from '../declare.js';

export function declareProject(program: Command): void {
  program.commandsGroup('A project:');

  program
    .command('init')
    .description("make this folder a project, and import and pin its clients' servers")
    .option('--no-verify', 'do not connect to servers, and so pin nothing')
    .option('-y, --yes', 'ask nothing, and consent to what needs it')
    .action(run(() => import('../commands/init.js'), 'init'));

  program
    .command('setup')
    .description("agree to a cloned project's commands and bundles, and give its credentials")
    .argument('[server]', 'only this one; without a terminal, its secret is read from stdin')
    .option('-y, --yes', 'consent to what needs it')
    .action(run(() => import('../commands/setup.js'), 'setup'));
}
