// Prints the seconds that a call of FOLDER/model.wasm takes, in the best of ROUNDS.
// The inputs come as JSON on stdin.

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [folder, rounds] = process.argv.slice(2);
const { load } = await import(pathToFileURL(`${folder}/model.js`));
const inputs = JSON.parse(readFileSync(0, "utf8"));
const call = (await load(readFileSync(`${folder}/model.wasm`))).createStream().prepare(inputs);
for (const [name, { values }] of Object.entries(inputs)) call.inputs[name].data.set(values);

// The first rounds also let the engine optimise the module.
const MILLISECONDS_PER_ROUND = 20;
let best = Infinity;
for (let round = 0; round < Number(rounds); round++) {
  const start = performance.now();
  let calls = 0;
  for (; performance.now() - start < MILLISECONDS_PER_ROUND; calls++) call.run();
  best = Math.min(best, (performance.now() - start) / calls);
}
console.log(best / 1000);
