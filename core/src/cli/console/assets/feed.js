// Follows a conversation through the agent's public routes, as any client would.
import { request } from './http.js';

const RETRY_MS = 1000;

function endStreaming(message) {
  if (message.parts.at(-1)?.state === 'streaming') message.parts.at(-1).state = 'done';
}

function apply(state, chunk) {
  const message = state.messages.findLast(({ id }) => id === chunk.messageId);
  const endTool = (result) => {
    const call = state.messages.flatMap(({ parts }) => parts).findLast(({ toolCallId }) => toolCallId === chunk.toolCallId);
    Object.assign(call ?? {}, result, { durationMs: chunk.durationMs });
  };
  switch (chunk.type) {
    case 'conversation-reset': return Object.assign(state, chunk.snapshot);
    case 'message-appended': return state.messages.push(chunk.message);
    case 'message-started': return message ?? state.messages.push({ id: chunk.messageId, role: 'assistant', parts: [] });
    case 'message-completed': return endStreaming(message);
    case 'submission-settled': return state.settlements.push(chunk);
    case 'tool-output': return endTool({ state: 'output-available', output: chunk.output });
    case 'tool-output-error': return endTool({ state: 'output-error', errorText: chunk.errorText });
    case 'tool-input': {
      endStreaming(message);
      const { toolCallId, toolName, input } = chunk;
      return message.parts.push({ type: 'dynamic-tool', state: 'input-available', toolCallId, toolName, input });
    }
    case 'data-part': {
      const type = `data-${chunk.name}`;
      const earlier = message.parts.find((part) => part.type === type);
      return earlier ? (earlier.data = chunk.data) : message.parts.push({ type, data: chunk.data });
    }
    case 'message-delta': {
      const last = message.parts.at(-1);
      if (last?.type === chunk.kind && last.state === 'streaming') return (last.text += chunk.delta);
      endStreaming(message);
      return message.parts.push({ type: chunk.kind, state: 'streaming', text: chunk.delta });
    }
  }
}

// A browser has six connections to a server for all its tabs, so one that is hidden holds none.
let visible = new AbortController();
document.addEventListener('visibilitychange', () => {
  visible.abort();
  visible = new AbortController();
});

const isMinor = ({ type }) => type === 'message-delta' || type === 'stream-checkpoint';

/** Calls `onChange` with each new state and whether only text has grown, or with null and no more once the conversation is not there. */
export async function follow(path, { signal, onChange, onConnection }) {
  let state;
  let isLive = false;
  while (!signal.aborted) {
    const turn = AbortSignal.any([signal, visible.signal]);
    if (document.hidden) {
      await new Promise((done) => turn.addEventListener('abort', done));
      continue;
    }
    try {
      let isOnlyText = false;
      if (state) {
        // After an outage, a read that does not wait tells at once that the server is back.
        const query = { view: 'updates', offset: state.offset, ...(isLive && { live: 'long-poll' }) };
        const { body, headers } = await request(path, { query, signal: turn });
        if (body.some((chunk) => chunk.type === 'stream-checkpoint' && chunk.incarnation !== state.incarnation)) {
          state = undefined;
          continue;
        }
        body.forEach((chunk) => apply(state, chunk));
        isOnlyText = body.every(isMinor);
        state.offset = headers.get('stream-next-offset');
      } else {
        state = (await request(path, { signal })).body;
      }
      onConnection((isLive = true));
      onChange(state, isOnlyText);
    } catch (error) {
      if (turn.aborted) continue;
      if (error.status === 404) return onChange(null);
      if (error.status === 416) state = undefined;
      onConnection((isLive = false));
      await new Promise((done) => setTimeout(done, RETRY_MS));
    }
  }
}

export function isBusy({ messages, settlements }) {
  const settled = new Set(settlements.map(({ submissionId }) => submissionId));
  return messages.some(({ role, submissionId }) => role !== 'assistant' && !settled.has(submissionId));
}
