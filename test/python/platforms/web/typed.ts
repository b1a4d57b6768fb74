// Must compile, and each line after a mark must not.

import { load, loadSync, ModelError, Stream } from "./sum.js";
import * as chunks from "./chunks.js";
import * as count from "./count.js";
import * as methods from "./methods.js";
import * as names from "./names.js";

const floats = { data: new Float32Array(3), shape: [3] };
const stream: Stream = (await load("sum.wasm")).createStream().clone();
const outputs = stream.run({ x: floats, calls: floats });
export const y: Float32Array = stream.run({ x: outputs.y, calls: floats }).previous.data;
stream.setState({ ...stream.getState(), total: floats });
stream.restoreState(stream.saveState());
// @ts-expect-error
stream.run({ x: floats });
// @ts-expect-error
stream.run();
// @ts-expect-error
stream.run({ x: { data: new Float64Array(3), shape: [1, 3] }, calls: floats });
// @ts-expect-error
outputs.z;
// @ts-expect-error
stream.flush();
export const isCheck = (error: unknown) =>
  error instanceof ModelError && error.status === "CHECK_FAILED";

const call = loadSync(new Uint8Array()).createStream().prepare({ x: { shape: [4, 3] } });
call.inputs.x.shape[0] = call.outputs.y.length;
// @ts-expect-error
call.inputs.x.data = y;
// @ts-expect-error
call.flush();

const live = (await chunks.load("")).createStream();
live.prepare({ input: { shape: [1, 2, live.lookahead] } }).flush();
export const rest: chunks.Outputs = live.flush();

export const numbers: BigInt64Array = (await count.load(""))
  .createStream()
  .run({ input0: { data: new BigInt64Array(1), shape: [] } }).output0.data;

const several = (await methods.load("")).createStream().methods;
several.add.run({ count: several["read */ #error"].run().shapes });
// @ts-expect-error
several.forward;

const odd = { ["__proto__"]: floats, constructor: floats, '*/ "\n\\ é\u2028😀${x}': floats };
export const last: Float32Array = (await names.load("")).createStream().run(odd).then_.data;
