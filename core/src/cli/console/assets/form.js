// A form for initial data, from its JSON Schema. What is not a plain value is typed as JSON.
import { byId, element } from './dom.js';

function control(schema) {
  const type = [schema.type].flat().find((each) => each !== 'null');
  const choices = schema.enum ?? (schema.oneOf?.every((each) => 'const' in each) ? schema.oneOf.map((each) => each.const) : undefined);
  if (choices || type === 'boolean') {
    const options = (choices ?? [true, false]).filter((choice) => choice !== null);
    return [element('select', element('option'), options.map((choice) => element('option', { value: JSON.stringify(choice) }, String(choice)))), JSON.parse];
  }
  if (type === 'string') return [element('input'), String];
  if (type === 'integer' || type === 'number') return [element('input', { type: 'number', step: type === 'integer' ? 1 : 'any' }), Number];
  return [element('textarea', { rows: 3, placeholder: 'JSON', spellcheck: false }), JSON.parse];
}

function field(name, schema, required) {
  const [input, parse] = control(schema);
  input.required = required;
  const read = () => {
    try {
      return input.value === '' ? undefined : parse(input.value);
    } catch (error) {
      input.focus();
      throw new Error(`${name} is not JSON: ${error.message}`);
    }
  };
  const label = element('label', element('span', name, !required && element('small', ' optional')), input, schema.description && element('small', schema.description));
  return { name, label, read };
}

/** Returns the function that reads the data. */
export function showForm(schema) {
  const form = byId('initial-data');
  form.hidden = !schema;
  if (!schema) {
    form.replaceChildren();
    return () => undefined;
  }
  const required = schema.required ?? [];
  const fields = schema.properties
    ? [...new Set([...required, ...Object.keys(schema.properties)])].map((name) => field(name, schema.properties[name] ?? {}, required.includes(name)))
    : [field('value', schema, ![schema.type].flat().includes('null'))];
  const hint = 'It is sent with the first message, and fixed from then on.';
  form.replaceChildren(element('h2', 'Initial data'), element('small', hint), ...fields.map(({ label }) => label));
  return () => (schema.properties ? Object.fromEntries(fields.map(({ name, read }) => [name, read()])) : fields[0].read());
}
