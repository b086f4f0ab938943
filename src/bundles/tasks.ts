import { randomUUID } from 'node:crypto';
import { own } from '../system/json.js';
import type { Output } from './run.js';
import { ShapedResult, type Tool } from './tool.js';

const STATUSES = ['pending', 'running', 'completed', 'failed', 'cancelled'] as const;
const MOST_ENDED = 100;
const MOST_RUNNING = 16;

export interface Task extends Output {
  taskId: string;
  toolName: string;
  status: (typeof STATUSES)[number];
  startedAt: string;
  completedAt?: string;
  exitCode?: number;
  errorMessage?: string;
}

export interface TaskWork {
  /** Fills `output` as it goes. */
  run(
    output: Output,
    signal: AbortSignal,
  ): Promise<Output & { exitCode: number; ok: boolean; errorMessage?: string }>;
  /** Makes the output of a running task fit to show. */
  present(text: string): string;
}

/** The background tasks of one scope in one bundle. They live in memory. */
export class Tasks {
  readonly #tasks = new Map<
    string,
    { task: Task; work: TaskWork; controller: AbortController; done: Promise<void> }
  >();
  readonly #mostRunning: number;

  constructor(mostRunning = MOST_RUNNING) {
    this.#mostRunning = mostRunning;
  }

  start(toolName: string, work: TaskWork): Task {
    const all = this.list();
    const active = all.filter((task) => !task.completedAt).length;
    if (active >= this.#mostRunning) {
      throw new Error(
        `Too many background tasks are running (${active}/${this.#mostRunning}). Wait for one, or cancel one.`,
      );
    }
    for (const { taskId } of all.filter((task) => task.completedAt).slice(0, -(MOST_ENDED - 1)))
      this.#tasks.delete(taskId);
    const task: Task = {
      taskId: randomUUID(),
      toolName,
      status: 'running',
      startedAt: new Date().toISOString(),
      stdout: '',
      stderr: '',
    };
    const controller = new AbortController();
    const done = work.run(task, controller.signal).then(({ ok, ...result }) => {
      const ending =
        task.status === 'cancelled'
          ? { errorMessage: task.errorMessage }
          : { status: ok ? 'completed' : 'failed' };
      Object.assign(task, result, ending, {
        completedAt: task.completedAt ?? new Date().toISOString(),
      });
    });
    this.#tasks.set(task.taskId, { task, work, controller, done });
    return task;
  }

  list(): Task[] {
    return [...this.#tasks.values()].map(({ task }) => task);
  }

  get(taskId: string): Task | undefined {
    const { task, work } = this.#tasks.get(taskId) ?? {};
    return (
      task &&
      work && { ...task, stdout: work.present(task.stdout), stderr: work.present(task.stderr) }
    );
  }

  async cancel(taskId: string): Promise<boolean> {
    const entry = this.#tasks.get(taskId);
    if (!entry || entry.task.completedAt) return false;
    Object.assign(entry.task, {
      status: 'cancelled',
      completedAt: new Date().toISOString(),
      errorMessage: 'The task was cancelled.',
    });
    entry.controller.abort();
    await entry.done;
    return true;
  }

  /** Forgets the tasks that ended at least this long ago. */
  cleanUp(maxAgeMs: number): number {
    const old = this.list().filter(
      ({ completedAt }) => completedAt && Date.now() - Date.parse(completedAt) >= maxAgeMs,
    );
    for (const { taskId } of old) this.#tasks.delete(taskId);
    return old.length;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#tasks.keys()].map((taskId) => this.cancel(taskId)));
  }
}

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
      return task
        ? indentedJson(task)
        : indentedJson({ error: 'There is no such task.', taskId }, true);
    },
  },
  {
    name: 'builtin__bg_task_cancel',
    description: 'Stop a running background task.',
    inputSchema: byId,
    async run(input, { tasks }) {
      const taskId = String(own(input, 'taskId'));
      if (await tasks.cancel(taskId))
        return indentedJson({ success: true, message: 'The task was cancelled.', taskId });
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
