import * as z from 'zod';
import type { Answer, PersonRequest } from '../../context/questions.js';
import { loginFor, startOAuth } from '../../requests/login.js';
import {
  answerRequest,
  getRequest,
  pendingRequests,
  requestsOfUsers,
  withMaskedCandidates,
} from '../../requests/requests.js';
import { invalidInput } from '../../system/errors.js';
import { parseHttpUrl } from '../../system/fetch.js';
import * as shapes from '../person-shapes.js';
import { makeLink } from '../request-link.js';
import { type Call, route } from '../route.js';

const text = z.string().optional();

const ofUser = z.object({
  id: z.string(),
  kind: shapes.requestKind,
  agent: z.string(),
  user: z.string(),
  createdAt: z.string(),
});

const present = ({ agents }: Call, request: PersonRequest): PersonRequest => ({
  ...withMaskedCandidates(request),
  agent: agents.idOf(request.agent),
});

export const requestRoutes = [
  route({
    method: 'get',
    path: '/requests',
    forUsers: true,
    summary: 'The requests that wait for a person',
    query: z.object({ agent: text, kind: shapes.requestKind.optional() }),
    responses: {
      200: z.object({
        requests: z.array(shapes.request),
        ofUsers: z.array(ofUser).optional().describe('For the operator: those that wait for users'),
      }),
    },
    async handle(call) {
      const { agent, kind } = call.query;
      const requests = (await pendingRequests(call.context()))
        .map((request) => present(call, request))
        .filter((request) => !agent || request.agent === agent)
        .filter((request) => !kind || request.kind === kind);
      const context = call.context();
      const ofUsers = (context.trust.usesHost ? await requestsOfUsers(context) : [])
        .map((each) => ({ ...each, agent: call.agents.idOf(each.agent) }))
        .filter((each) => (!agent || each.agent === agent) && (!kind || each.kind === kind));
      return ofUsers.length > 0 ? { requests, ofUsers } : { requests };
    },
  }),
  route({
    method: 'get',
    path: '/requests/{id}',
    forUsers: true,
    summary: 'One request, also after it was answered',
    responses: { 200: shapes.request },
    async handle(call) {
      const context = call.context();
      const request = await getRequest(context, call.params.id ?? '');
      return { ...present(call, request), login: await loginFor(context, request.id) };
    },
  }),
  route({
    method: 'post',
    path: '/requests/{id}/answer',
    forUsers: true,
    summary:
      'Answer a request: with a secret or a credentialId, ' +
      'with values, with content, with approved, or with skipped',
    body: shapes.answer,
    responses: { 200: shapes.request },
    handle: async (call) =>
      present(call, await answerRequest(call.context(), call.params.id ?? '', call.body as Answer)),
  }),
  route({
    method: 'post',
    path: '/requests/{id}/link',
    forUsers: true,
    summary: 'The address of a page that answers this request without a token, for ten minutes',
    responses: { 200: shapes.requestLink },
    handle: ({ context, params, baseUrl }) => makeLink(context(), params.id ?? '', baseUrl),
  }),
  route({
    method: 'post',
    path: '/oauth/start',
    forUsers: true,
    summary: 'Start a login. Send the person to authorizationUrl, and poll the request',
    body: shapes.login,
    responses: {
      200: shapes.startedLogin,
    },
    handle({ context, body, baseUrl, returnOrigins }) {
      if (
        body.returnTo !== undefined &&
        !returnOrigins.includes(parseHttpUrl(body.returnTo)?.origin ?? '')
      ) {
        throw invalidInput(
          'returnTo is not on an allowed origin.',
          'The operator can name one as a CORS origin.',
        );
      }
      const caller = context();
      const personal = caller.user !== undefined || body.personal;
      return startOAuth(caller, { ...body, personal, redirectUri: `${baseUrl}/v1/oauth/callback` });
    },
  }),
];
