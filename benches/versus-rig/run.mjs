// node run.mjs BINARY: plays the model, and prints the median CPU time of each contender over five rounds.
import { execFile } from 'node:child_process';
import { json } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { addAndAnswer, listen, median, ModelCall } from '../lab/lab.mjs';

const model = await listen(async (request, response) => addAndAnswer(new ModelCall(await json(request), response)));
const figures = { pothook: [], rig: [], reqwest: [] };
for (let round = 0; round < 5; round++) {
  for (const [name, values] of Object.entries(figures)) {
    const { stdout } = await promisify(execFile)(process.argv[2], [name, `http://127.0.0.1:${model.address().port}/v1`, '3000']);
    values.push(Number(stdout));
  }
}
for (const [name, values] of Object.entries(figures)) {
  console.log(`${name} | ${median(values).toFixed(3)} ms of CPU per submission | ${(median(values) / median(figures.rig)).toFixed(2)} of rig's`);
}
model.close();
