// node readers.mjs: holds 10,000 SSE readers of LAB_SERVER open past a heartbeat, ten on each
// conversation, then checks that each gets a whole reply. It needs `ulimit -n` above 10,100.
import assert from 'node:assert/strict';
import { get } from 'node:http';
import { json } from 'node:stream/consumers';
import { addAndAnswer, Chat, inParallel, listen, ModelCall, Subject, until } from './lab.mjs';

const [CONVERSATIONS, READERS_EACH] = [1000, 10];
const model = await listen(async (request, response) => addAndAnswer(new ModelCall(await json(request), response)));
const subject = new Subject(`http://127.0.0.1:${model.address().port}`);
const readers = [];
const all = (text) => until(`${text} for every reader`, () => readers.every(({ received }) => received.includes(text)), 60_000);

try {
  await subject.start();
  const chats = Array.from({ length: CONVERSATIONS }, () => new Chat(subject, 'bench'));
  await inParallel(16, CONVERSATIONS, async (index) => chats[index].outcome(await chats[index].send('first')));
  const before = subject.memoryMb('VmRSS');
  await inParallel(16, CONVERSATIONS, async (index) => {
    const { offset } = await chats[index].history();
    const open = () => new Promise((done, fail) => get(`${chats[index].url}?view=updates&live=sse&offset=${offset}`, { agent: false }, done).on('error', fail));
    for (const response of await Promise.all(Array.from({ length: READERS_EACH }, open))) {
      const reader = { received: '' };
      response.setEncoding('utf8').on('data', (text) => (reader.received += text)).on('error', () => {});
      readers.push(reader);
    }
  });
  await all('heartbeat');
  console.log(`readers open | ${readers.length}`);
  console.log(`memory per reader, kB | ${(((subject.memoryMb('VmRSS') - before) * 1024) / readers.length).toFixed(1)}`);

  const start = performance.now();
  await inParallel(16, CONVERSATIONS, (index) => chats[index].send('second'));
  await all('submission-settled');
  console.log(`one more reply in each conversation to all of them, ms | ${Math.round(performance.now() - start)}`);
  assert(readers.every(({ received }) => received.match(/word /g).length === 50));
} finally {
  await subject.dispose();
  model.closeAllConnections();
  model.close();
}
