// Automations. Their webhooks are not under /v1, since they carry a signature and no token.
import * as Api from '../../api/automations.js';
import { TEMPLATES } from '../../automation/definition/templates.js';
import { type Call, route } from '../http/route.js';

const ONE = '/automations/:name';
/** Room for the longest file, with every character escaped. */
const maxBytes = 6 * Api.MAX_AUTOMATION_BYTES + 100;

/** Gives its name, if the caller has that right to it. */
function admitted({ service, caller, params }: Call, need: 'read' | 'steer' | 'own'): Promise<string> {
  return service.automations.admit(caller, need, params.name ?? '');
}

function switching(verb: 'pause' | 'resume', summary: string) {
  return route(
    {
      method: 'post',
      needs: 'steer',
      name: `${verb}Automation`,
      path: `${ONE}/${verb}`,
      summary,
      gives: Api.Automation,
      audit: true,
    },
    async (call) => {
      const name = await admitted(call, 'steer');
      await call.service.automations.registry[verb](name);
      return call.service.automations.get(name);
    },
  );
}

export const AUTOMATION_ROUTES = [
  route(
    {
      method: 'get',
      needs: 'read',
      name: 'listAutomations',
      path: '/automations',
      summary: 'The automations, with their next runs',
      gives: Api.AutomationList,
    },
    async ({ service, caller }) => ({ automations: await service.automations.list(caller) }),
  ),
  route(
    {
      method: 'get',
      needs: 'read',
      name: 'listAutomationTemplates',
      path: '/automation-templates',
      summary: 'Files to start from',
      gives: Api.TemplateList,
    },
    () => ({ templates: [...TEMPLATES] }),
  ),
  route(
    {
      method: 'post',
      needs: 'steer',
      name: 'createAutomation',
      audit: true,
      path: '/automations',
      summary: 'Adds one, which is active at once',
      body: Api.AutomationFile,
      maxBytes,
      gives: Api.Automation,
      status: 201,
    },
    ({ service, caller, body }) => service.automations.create(caller, body.source),
  ),
  route(
    { method: 'get', needs: 'read', name: 'getAutomation', path: ONE, summary: 'One of them', gives: Api.Automation },
    async (call) => call.service.automations.get(await admitted(call, 'read')),
  ),
  route(
    {
      method: 'put',
      needs: 'steer',
      name: 'editAutomation',
      path: ONE,
      summary: 'Replaces its file',
      body: Api.AutomationFile,
      maxBytes,
      gives: Api.Automation,
      audit: true,
    },
    async (call) => {
      const name = await admitted(call, 'own');
      await call.service.automations.registry.edit(name, call.body.source);
      return call.service.automations.get(name);
    },
  ),
  route(
    {
      method: 'delete',
      needs: 'steer',
      name: 'removeAutomation',
      audit: true,
      path: ONE,
      summary: 'Removes it, with its history',
    },
    async (call) => call.service.automations.remove(await admitted(call, 'own')),
  ),
  route(
    {
      method: 'get',
      needs: 'read',
      name: 'listAutomationRuns',
      path: `${ONE}/runs`,
      summary: 'Its runs, newest first',
      query: Api.HistoryQuery,
      gives: Api.History,
    },
    async (call) => call.service.automations.registry.history(await admitted(call, 'read'), call.query),
  ),
  route(
    {
      method: 'post',
      needs: 'steer',
      name: 'runAutomation',
      path: `${ONE}/runs`,
      summary: 'Queues a run now',
      body: Api.RunNow,
      gives: Api.AutomationRun,
      status: 201,
    },
    async (call) => call.service.automations.run(await admitted(call, 'steer'), call.body),
  ),
  route(
    {
      method: 'post',
      needs: 'steer',
      name: 'cancelAutomationRun',
      path: `${ONE}/runs/:run/cancel`,
      summary: 'Has a run stopped, with nothing published',
    },
    async (call) => call.service.automations.registry.cancel(await admitted(call, 'steer'), call.params.run ?? ''),
  ),
  switching('pause', 'Its triggers start nothing from now on'),
  switching('resume', 'Switches it on again'),
];
