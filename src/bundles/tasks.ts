// The tools with which a model follows and stops background tasks.
import { own } from '../system/json.js';
import { STATUSES } from './task-runner.js';
import { ShapedResult, type Tool } from './tool.js';

export function indentedJson(value: unknown, isError = false): ShapedResult {
  return new ShapedResult({ text: JSON.stringify(value, null, 2), isError });
}

const byId = { type: 'object', properties: { taskId: { type: 'string' } }, required: ['taskId'] };

/** Listed beside any tool that runs in the background. */
export const TASK_TOOLS: Tool[] = [
  {
    name: 'builtin__bg_task_list',
    description: 'List background tasks, oldest first, without their output.',
    inputSchema: {
      type: 'object',
      properties: { status: { type: 'string', enum: [...STATUSES] } },
    },
    annotations: { readOnlyHint: true },
    run(input, { tasks }) {
      const status = own(input, 'status');
      const listed = tasks.list().filter((task) => !status || task.status === status);
      return indentedJson({
        tasks: listed.map(({ stdout: _out, stderr: _err, ...task }) => task),
        total: listed.length,
      });
    },
  },
  {
    name: 'builtin__bg_task_get',
    description: "Read a background task's status and its output so far.",
    inputSchema: byId,
    annotations: { readOnlyHint: true },
    run(input, { tasks }) {
      const taskId = String(own(input, 'taskId'));
      const task = tasks.get(taskId);
      if (!task) return indentedJson({ error: 'There is no such task.', taskId }, true);
      return indentedJson(task);
    },
  },
  {
    name: 'builtin__bg_task_cancel',
    description: 'Stop a running background task.',
    inputSchema: byId,
    async run(input, { tasks }) {
      const taskId = String(own(input, 'taskId'));
      if (await tasks.cancel(taskId)) {
        return indentedJson({ success: true, message: 'The task was cancelled.', taskId });
      }
      return indentedJson({ success: false, message: 'There is no such task, or it has ended.' });
    },
  },
  {
    name: 'builtin__bg_task_cleanup',
    description: 'Forget ended background tasks: all, or those that ended at least maxAgeMs ago.',
    inputSchema: { type: 'object', properties: { maxAgeMs: { type: 'integer', minimum: 0 } } },
    run(input, { tasks }) {
      const cleaned = tasks.cleanUp(Number(own(input, 'maxAgeMs') ?? 0));
      return indentedJson({ cleaned, remaining: tasks.list().length });
    },
  },
];
