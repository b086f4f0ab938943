import { assertAllowed } from '../../context/allowed.js';
import type { Rule } from '../rule.js';
import { checkEach } from '../rule.js';

/** The operator's policy allows each server that the write touches. */
export const allowedServersRule: Rule = {
  stage: 'policy',
  check: (context, { touched }) =>
    checkEach(touched, async ({ entry, previous, reconnects }) => {
      await assertAllowed(context, entry, !reconnects && previous?.name === entry.name);
      return {};
    }),
};
