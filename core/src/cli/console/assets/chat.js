// The conversation as its user sees it.
import { byId, disclosure, element, keepToTheEnd, pretty, reconcile } from './dom.js';

const APPROVAL = 'data-approval-';

function approvalForm({ id }, decide) {
  const reason = element('input', { placeholder: 'Reason, if you deny', ariaLabel: 'Reason, if you deny' });
  const deny = (event) => {
    event.preventDefault();
    decide({ verdict: 'deny', approval: id, reason: reason.value.trim() || 'The operator said no.' });
  };
  const approve = element('button.primary', { type: 'button', onclick: () => decide({ verdict: 'approve', approval: id }) }, 'Approve');
  return element('form.approval', { onsubmit: deny }, approve, reason, element('button', 'Deny'));
}

function toolCall(part, approval, decide) {
  const isWaiting = part.state === 'input-available' && approval?.status === 'pending';
  const [tone, status] = {
    'input-available': isWaiting ? ['warn', 'needs approval'] : ['plain', 'running'],
    'output-available': ['good', `${part.durationMs} ms`],
    'output-error': ['bad', approval?.status === 'denied' ? 'denied' : 'failed'],
  }[part.state];
  const input = JSON.stringify(part.input);
  const result = part.errorText ?? (part.state === 'output-available' && pretty(part.output));
  return element(
    `div.tool.${tone}`,
    element('div.row', element('b', part.toolName), element('code.grow', isWaiting || input.length <= 80 ? input : ''), element(`span.chip.${tone}`, status)),
    !isWaiting && input.length > 80 && disclosure('Input', pretty(part.input)),
    result && (result.length > 200 ? disclosure('Result', result) : element('pre.result', result)),
    isWaiting && approvalForm(approval, decide),
  );
}

function drawPart(part, parts, decide) {
  if (part.type === 'text') return element('p.text', part.text);
  if (part.type === 'reasoning') return element('details.reasoning', { open: true }, element('summary', 'Reasoning'), element('p.text', part.text));
  if (part.type === 'file') return element('p.data', element('b', 'file'), `${part.filename ?? part.mediaType}, ${part.size} bytes`);
  if (part.type === 'dynamic-tool') return toolCall(part, parts.find(({ type }) => type === APPROVAL + part.toolCallId)?.data, decide);
  return !part.type.startsWith(APPROVAL) && element('p.data', element('b', part.type.slice('data-'.length)), pretty(part.data));
}

function drawMessage({ role, parts, settlement }, decide) {
  if (role === 'system') {
    return element(`div.message.system${settlement ? '.bad' : ''}`, element('b', settlement?.outcome ?? 'signal'), parts.map(({ text }) => text).join(' '));
  }
  return element(`div.message.${role}`, parts.map((part) => drawPart(part, parts, decide)));
}

export function showMessages(messages, decide) {
  reconcile(byId('messages'), messages, (message) => drawMessage(message, decide));
  keepToTheEnd();
}
