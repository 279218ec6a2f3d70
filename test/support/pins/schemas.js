// JSON Schemas, and the OpenAPI document that holds them, as facts. Words for people are left out.
import { Facts } from './facts.js';

const STRUCTURE = ['type', 'properties', 'required', 'items', 'propertyNames', 'additionalProperties', 'prefixItems'];
const PROSE = ['description', 'title', '$schema', 'id'];

function shapeOf(schema) {
  if (schema.$ref) return { name: schema.$ref.split('/').at(-1) };
  if ('const' in schema) return { text: JSON.stringify(schema.const) };
  if (schema.allOf) return { generic: 'AllOf', of: schema.allOf.map(shapeOf) };
  const types = Array.isArray(schema.type) ? schema.type.map((type) => ({ ...schema, type })) : undefined;
  const variants = schema.oneOf ?? schema.anyOf ?? types ?? schema.enum?.map((value) => ({ const: value }));
  const shape = variants
    ? { anyOf: variants.map(shapeOf).flatMap((each) => each.anyOf ?? each) }
    : plainShapeOf(schema);
  return shape.anyOf?.length === 1 ? shape.anyOf[0] : shape;
}

function plainShapeOf(schema) {
  const { type = 'unknown', properties, required = [], items, prefixItems, additionalProperties: rest } = schema;
  const limits = Object.entries(schema)
    .filter(([name, value]) => ![...STRUCTURE, ...PROSE].includes(name) && Math.abs(value) !== Number.MAX_SAFE_INTEGER)
    .map(([name, value]) => `${name} ${JSON.stringify(value)}`);
  if (rest === false) limits.push('closed');
  const limited = (text) => (limits.length > 0 ? `${text}(${limits.sort().join(', ')})` : text);
  if (type === 'array') return { generic: limited('Array'), of: (prefixItems ?? [items ?? {}]).map(shapeOf) };
  if (type !== 'object') return { text: limited(type) };
  if (!properties) return { generic: limited('Record'), of: [shapeOf(rest || {})] };
  const members = Object.entries(properties).map(([name, inner]) => ({
    key: `.${name}`,
    shape: shapeOf(inner),
    isOptional: !required.includes(name),
  }));
  return { members, kind: limits.length > 0 ? limited('object') : undefined };
}

/** What is stored is both handed to users and read back, so it may neither lose a field nor come to need one. */
export function storedFacts(schemas) {
  const facts = new Facts(new Map(Object.entries(schemas).map(([name, schema]) => [name, shapeOf(schema)])));
  for (const name of Object.keys(schemas)) for (const direction of ['in', 'out']) facts.addNamed(name, direction);
  return facts.list();
}

export function routeFacts({ paths, components, security: usual }, sockets = []) {
  const named = Object.entries(components.schemas).map(([name, schema]) => [name, shapeOf(schema)]);
  const facts = new Facts(new Map(named));
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, operation] of Object.entries(methods)) {
      const { operationId, parameters = [], requestBody, responses, security = usual } = operation;
      const parent = `${method.toUpperCase()} ${path}`;
      facts.add(parent, { text: security.length > 0 ? operationId : `${operationId}, with no token` }, 'out');
      for (const { name, in: place, required, schema } of parameters) {
        facts.add(`${parent} ${place} ${name}`, shapeOf(schema), 'in', { parent, isOptional: !required });
      }
      for (const [type, { schema }] of Object.entries(requestBody?.content ?? {})) {
        facts.add(`${parent} takes ${type}`, shapeOf(schema), 'in', { parent, isOptional: !requestBody.required });
      }
      for (const [status, { content = { nothing: {} } }] of Object.entries(responses)) {
        for (const [type, { schema = {} }] of Object.entries(content)) {
          facts.add(`${parent} gives ${status} ${type}`, shapeOf(schema), 'out');
        }
      }
    }
  }
  for (const { path } of sockets)
    facts.add(`SOCKET /v1${path.replace(/:(\w+)/g, '{$1}')}`, { text: 'WebSocket' }, 'out');
  // A generated client has a type for each, whether or not a route names it.
  for (const [name] of named) if (!facts.has(name)) facts.addNamed(name, 'out');
  return facts.list();
}
