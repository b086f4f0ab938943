import { resolve } from 'node:path';
import { messageOf } from '../../system/errors.js';
import { compact, type JsonObject, mapValues, own } from '../../system/json.js';
import { isInside } from '../../system/paths.js';
import { redactUnfinished } from '../../system/redact.js';
import {
  fileProblem,
  parseSource,
  readBundleFile,
  type Source,
  schemaProblems,
} from '../source.js';
import { indentedJson } from '../tasks.js';
import {
  type Loaded,
  likelySecrets,
  maskedValues,
  type Runtime,
  ShapedResult,
  type Tool,
} from '../tool.js';
import { asText, environmentOf, execute, executeNow, presentable } from './execute.js';
import { checkTool, missingSecrets, unsafeFields } from './inspect.js';
import { parseTsDoc, type Spec, specSchema } from './spec.js';

/** The argument, added to every tool, with which a caller chooses the form of the result. */
const MODE = '__mcp_response_mode';

function inputSchemaOf({ tool: { input } }: Spec): JsonObject {
  const required = (input.required ?? []).filter((name) => Object.hasOwn(input.properties, name));
  const mode = {
    type: 'string',
    enum: ['content', 'structuredContent'],
    description: 'How the result is returned. Default: content.',
  };
  return {
    type: 'object',
    properties: { ...mapValues(input.properties, compact), [MODE]: mode },
    ...(required.length > 0 && { required }),
  };
}

function annotationsOf({ tool }: Spec): Tool['annotations'] {
  if ('confirm_action' in tool.input.properties) return { destructiveHint: true };
  if (tool.name.endsWith('__healthz')) return { readOnlyHint: true };
  return undefined;
}

function toTool(spec: Spec, description: string, bundle: string, origin: string): Tool {
  const { name, input } = spec.tool;
  const { execution } = spec;
  const background = execution.taskMode === 'async';
  // A spec may give a secret a plain name, so the names that it has in this process count too.
  function secrets(runtime: Runtime): string[] {
    const variables = environmentOf(execution, bundle, new Map(), runtime);
    return likelySecrets({ ...runtime.nameable, ...variables }, execution.env.static);
  }
  return {
    name,
    description: description.includes(`@param ${MODE}`)
      ? description
      : `${description}\n@param ${MODE} Optional: content (default) or structuredContent.`,
    inputSchema: inputSchemaOf(spec),
    annotations: annotationsOf(spec),
    origin,
    background,
    secrets,
    missingSecrets: (runtime) => missingSecrets(spec, bundle, runtime),
    check: (runtime) => checkTool(spec, bundle, runtime),
    async run(args, runtime) {
      const given = Object.keys(input.properties).filter(
        (key) => key !== MODE && own(args, key) !== undefined,
      );
      const invocation = {
        spec,
        bundle,
        runtime,
        values: new Map(given.map((key) => [key, String(own(args, key))])),
      };
      const hidden = maskedValues(runtime, secrets(runtime));
      const present = (text: string): string => presentable(redactUnfinished(text, hidden));
      if (background) {
        const { taskId, status, toolName } = runtime.tasks.start(name, {
          run: (output, signal) => execute(invocation, signal, output),
          present,
        });
        return indentedJson({ taskId, status, toolName });
      }
      const result = await executeNow(invocation, runtime.signal, present);
      const isError = result.status === 'error';
      return new ShapedResult(
        own(args, MODE) === 'structuredContent'
          ? { structuredContent: result, isError }
          : { text: asText(result), isError },
      );
    },
  };
}

/** Consent covers the bundle's folder and its `paths`, so a script elsewhere must be among those. */
function scriptOutside({ execution: { script } }: Spec, bundle: string): string[] {
  const file = resolve(bundle, script?.path ?? '.');
  return isInside(bundle, file) ? [] : [file];
}

function fromSource(source: Source, bundle: string): Partial<Loaded> {
  const { data: spec, error } = specSchema.safeParse(source.value);
  if (!spec) return { problems: schemaProblems(source, [], error.issues) };
  const problems = unsafeFields(spec, source);
  try {
    const description = parseTsDoc(spec.tool.description);
    if (problems.length > 0) return { problems };
    return {
      tools: [toTool(spec, description, bundle, source.file)],
      paths: [source.file, ...scriptOutside(spec, bundle)],
    };
  } catch (cause) {
    return { problems: [...problems, source.problem(['tool', 'description'], messageOf(cause))] };
  }
}

/** The tool in one YAML file of the bundle folder `bundle`. */
export function loadShellTool(file: string, bundle: string): Loaded {
  const nothing = { tools: [], problems: [], paths: [file] };
  try {
    return { ...nothing, ...fromSource(parseSource(file, readBundleFile(file)), bundle) };
  } catch (error) {
    return { ...nothing, problems: [fileProblem(file, error)] };
  }
}
