import type { AgentConfig, Fault } from '../../config/schema.js';
import { traitsOf } from '../../config/traits.js';
import type { Warning } from '../../system/errors.js';
import { toPointer } from '../../system/json.js';
import { secretsIn } from '../../system/mask.js';
import { cleanText } from '../../system/text.js';
import { faultAt, MOST_FAULTS } from '../refusal.js';
import type { Rule } from '../rule.js';

/** The result fits the host's own schema. What was wrong before the write is only a warning. */
export const hostSchemaRule: Rule = {
  stage: 'schema',
  async check({ agentSchema, config }, { before, after, servers }) {
    if (!agentSchema) return {};
    const { project } = traitsOf(config);
    const issuesOf = async (value: AgentConfig) => {
      // Behind a view, the schema describes the host's document and not what we see of it.
      const document = project ? (await project(value)).document : value;
      return agentSchema.safeParse(document).error?.issues ?? [];
    };
    const issues = await issuesOf(after);
    if (issues.length === 0) return {};

    const keyOf = ({ path, message }: (typeof issues)[number]): string => toPointer(path) + message;
    const known = new Set((await issuesOf(before)).map(keyOf));
    const secrets = secretsIn(after);
    const faults: Fault[] = [];
    const warnings: Warning[] = [];
    for (const issue of issues) {
      const [field, index] = issue.path;
      const inServer = field === 'mcpServers' && typeof index === 'number';
      const isOld = inServer ? servers[index]?.untouched : known.has(keyOf(issue));
      const list = isOld ? warnings : faults;
      if (list.length >= MOST_FAULTS) continue;
      const message = cleanText(issue.message, 200, secrets);
      list.push({ path: toPointer(issue.path), code: 'invalid_value', message });
    }
    return { faults: faults.map(faultAt), warnings };
  },
};
