// Plays the model for the README's program, and checks what that prints.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { json } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { listen, ModelCall } from '../benches/lab/lab.mjs';

const model = await listen(async (request, response) => {
  const call = new ModelCall(await json(request), response);
  if (call.tools.includes('add')) call.use(['set_mode', { mode: 'fast' }]);
  else call.say(call.system);
});
const { stdout } = await promisify(execFile)(process.argv[2], { env: { MODEL_URL: `http://127.0.0.1:${model.address().port}/v1` } });
model.close();
assert.equal(stdout, 'You are in Fast mode.\n');
console.log(`The README's program says: ${stdout}`);
