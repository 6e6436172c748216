// Flue's own clients, unchanged, against the server in LAB_SERVER. Run `npm install` here first.
import assert from 'node:assert/strict';
import { useFlueAgent } from '@flue/react';
import { createFlueClient } from '@flue/sdk';
import { createElement } from 'react';
import { create } from 'react-test-renderer';
import { scenario } from '../lab.mjs';

/** The lab restarts its server on a new port, so this plays the stable address in front of it. */
function connect(lab, agent) {
  const forward = (url, init) => fetch(String(url).replace(/^http:\/\/[^/]+/, lab.subject.url), init);
  return createFlueClient({ url: `${lab.subject.url}/agents/${agent}/${encodeURIComponent('a/b 지은')}`, fetch: forward });
}

const user = (body) => ({ message: { kind: 'user', body } });
const texts = (messages) => messages.flatMap((message) => message.parts.flatMap((part) => part.text ?? []));
const plain = (value) => JSON.parse(JSON.stringify(value));

scenario('send and read give the reply with its data and metadata', async (lab) => {
  const client = connect(lab, 'modes');
  const admission = await client.send({ ...user('add'), idempotencyKey: 'k' });
  const reply = client.read(admission);
  (await lab.model()).use(['add', { a: 1, b: 2 }]);
  await lab.answer('add');
  (await lab.model()).say('three');
  const { text, data, metadata } = await reply;
  assert.deepEqual([text, data, metadata.usage.totalTokens], ['three', { progress: [{ stage: 'Finishing...' }] }, 30]);
  assert.equal((await client.read(await client.send({ ...user('add'), idempotencyKey: 'k' }))).text, 'three');
  await assert.rejects(client.send({ ...user('again'), uid: null }), { status: 409 });
});

for (const live of ['sse', 'long-poll']) {
  scenario(`observe by ${live} follows a response across kill -9, and ends equal to the history`, async (lab) => {
    const client = connect(lab, 'counter');
    const admission = await client.send(user('go'));
    const observation = client.observe({ live });
    observation.subscribe(() => {});
    const seen = () => observation.getSnapshot().conversation;
    try {
      const reply = client.read(admission);
      (await lab.model()).use(['bump', { label: 'x' }]);
      await lab.answer('x');
      (await lab.model()).delta({ content: 'half an ans' });
      await lab.until('streamed text', () => texts(seen()?.messages ?? []).includes('half an ans'));
      await lab.crash();
      (await lab.model()).say('a whole answer');
      assert.equal((await reply).text, 'a whole answer');

      const next = await client.send(user('more'));
      (await lab.model()).use(['no_such_tool']);
      (await lab.model()).say('again');
      await client.wait(next);
      await lab.until('both settlements', () => seen().settlements.length === 2);
      const { messages, settlements } = await client.history();
      assert.deepEqual(plain([seen().messages, seen().settlements]), [messages, settlements]);
      assert.ok(!texts(messages).includes('half an ans'));
    } finally {
      observation.close();
    }
  });
}

scenario('abort and failure reject a read', async (lab) => {
  const client = connect(lab, 'counter');
  const aborted = await client.send(user('one'));
  await lab.model();
  assert.deepEqual(await client.abort(), { aborted: true });
  await assert.rejects(client.read(aborted), { failure: 'aborted' });

  const failed = await client.send(user('two'));
  (await lab.model()).fail(401, { message: 'no' });
  await assert.rejects(client.read(failed), { failure: 'failed' });
  const newest = await client.history({ limit: 3 });
  assert.equal(texts((await client.historyBefore(newest.before, { limit: 10 })).messages)[0], 'one');
});

scenario('the React hook sends, streams and comes to rest', async (lab) => {
  const client = connect(lab, 'counter');
  let agent;
  const view = create(createElement(() => void (agent = useFlueAgent({ client }))));
  try {
    await lab.until('first render', () => agent?.historyReady);
    await agent.sendMessage('hello');
    const call = await lab.model();
    call.delta({ content: 'hi ' });
    await lab.until('streaming', () => agent.status === 'streaming' && texts(agent.messages).includes('hi '));
    call.say('there');
    await lab.until('rest', () => agent.status === 'idle');
    assert.deepEqual(texts(agent.messages), ['hello', 'hi there']);
  } finally {
    view.unmount();
  }
});
