// Each case uses the ES modules beside it as a program would. The argument names one.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { setImmediate as nextTask } from "node:timers/promises";
import { getHeapSpaceStatistics } from "node:v8";

async function modelOf(name) {
  const { loadSync } = await import(`./${name}.js`);
  return loadSync(readFileSync(`${name}.wasm`));
}

// Also gives a function that takes all the memory that the module can ever have.
async function exhaustibleModelOf(name) {
  const { Instance } = WebAssembly;
  let wasm;
  WebAssembly.Instance = function (...parameters) {
    const instance = new Instance(...parameters);
    wasm = instance.exports;
    return instance;
  };
  const model = await modelOf(name);
  WebAssembly.Instance = Instance;
  function exhaust() {
    for (let size = 2 ** 30; size >= 1; size /= 2) while (wasm.allocate(size));
  }
  return [model, exhaust];
}

const floats = (shape, ...values) => ({ data: Float32Array.from(values), shape });
const zeros = (...shape) => ({ data: new Float32Array(shape.reduce((a, b) => a * b)), shape });
const rows = (...values) => ({ x: floats([values.length / 3, 3], ...values), calls: zeros(3) });
const used = ({ data, length }) => [...data.subarray(0, length)];

function fails(action, message, status = "INVALID_ARGUMENT") {
  assert.throws(action, { name: "ModelError", message, status });
}

const cases = {
  async "tensors have names, and inputs change in place"() {
    const stream = (await modelOf("sum")).createStream();
    const around = new Float32Array([9, 0, 1, 2, 9]);
    const calls = { data: around.subarray(1, 4), shape: [3] };
    const first = stream.run({ calls, x: floats([2, 3], 10, 20, 30, 40, 50, 60) });
    assert.deepEqual(Object.keys(first), ["y", "previous"]);
    assert.deepEqual([...around], [9, 1, 2, 3, 9]);
    assert.deepEqual(stream.run(rows()).previous, floats([2, 3], 10, 20, 30, 40, 50, 60));
    assert.deepEqual(first, { y: floats([2, 3], 11, 22, 33, 41, 52, 63), previous: zeros(0, 3) });
  },

  async "wrong inputs are refused"() {
    const { run } = (await modelOf("sum")).createStream();
    const withX = (x) => () => run({ x, calls: zeros(3) });
    fails(() => run(), /'x' is missing/);
    fails(() => run({ ...rows(), z: zeros(1) }), /no tensor 'z', only \[x,calls\]/);
    for (const data of [new Float64Array(3), new Int32Array(3), [1, 2, 3], undefined])
      fails(withX({ data, shape: [1, 3] }), /must be \{ data: Float32Array/);
    fails(withX(new Float32Array(3)), /must be \{ data: Float32Array/);
    fails(withX(floats([1, 3], 1, 2, 3, 4)), /length 4, expected 3/);
    fails(withX(floats([2, 3], 1, 2, 3)), /length 3, expected 6/);
    for (const shape of [undefined, [-1, -3], [1.5, 2], ["1", 3], [1n, 3n], [2 ** 32 + 1, 3]])
      fails(withX(floats(shape, 1, 2, 3)), /needs a shape/);
    fails(withX(floats([1, 1, 1, 1, 1, 1, 1, 1, 3], 1, 2, 3)), /needs a shape/);
    fails(withX(zeros(3)), /'x' has rank 1/);
    fails(withX(zeros(3, 1)), /'x'.*expected 3/);
    const calls = zeros(3);
    fails(() => run({ x: { ...calls, shape: [1, 3] }, calls }), /'calls' overlaps/);
    assert.deepEqual(run(rows(0, 0, 0)).y, floats([1, 3], 1, 2, 3));
  },

  async "a failed check changes nothing"() {
    const { ModelError } = await import("./sum.js");
    const stream = (await modelOf("sum")).createStream();
    const inputs = rows(1e7, 0, 0), before = stream.saveState();
    fails(() => stream.run(inputs), /the \{total\} is too large after 1 rows/, "CHECK_FAILED");
    assert.throws(() => stream.run(inputs), ModelError);
    assert.deepEqual([inputs.calls, stream.saveState()], [zeros(3), before]);
  },

  async "state is read, replaced, saved and cloned"() {
    const stream = (await modelOf("sum")).createStream();
    const initial = { total: floats([3], 1, 2, 3), last: zeros(0, 3) };
    const later = { total: floats([3], 2, 3, 4), last: floats([1, 3], 1, 1, 1) };
    assert.deepEqual(stream.getState(), initial);
    stream.run(rows(1, 1, 1));
    const saved = stream.saveState(), copy = stream.clone();
    assert.deepEqual([...saved], [...readFileSync("native.state")]);
    stream.setState({ last: floats([1, 3], 4, 5, 6), total: floats([3], 7, 8, 9) });
    assert.deepEqual(stream.run(rows(0, 0, 0)), {
      y: floats([1, 3], 7, 8, 9),
      previous: floats([1, 3], 4, 5, 6),
    });
    assert.deepEqual(copy.getState(), later);
    for (const bytes of [saved, saved.buffer, readFileSync("native.state")]) {
      stream.reset();
      assert.deepEqual(stream.getState(), initial);
      stream.restoreState(bytes);
      assert.deepEqual(stream.getState(), later);
    }
    fails(() => stream.setState({ total: zeros(3) }), /'last' is missing/);
    fails(() => stream.restoreState(saved.subarray(0, -1)), /cut short/, "INVALID_STATE");
    fails(() => stream.restoreState(100), /must be bytes/);
  },

  async "seeds have 64 bits"() {
    const stream = (await modelOf("draw")).createStream();
    for (const seed of [0, 77, 2n ** 63n + 5n, 2n ** 64n - 1n]) {
      stream.seed(seed);
      assert.deepEqual([...stream.run().output0.data], [BigInt.asIntN(64, BigInt(seed)), 0n]);
    }
    for (const seed of [-1, 0.5, "1", 2n ** 64n, undefined]) fails(() => stream.seed(seed), /seed/);
  },

  async "methods share the state"() {
    const { methods, run } = (await modelOf("methods")).createStream();
    assert.deepEqual(Object.keys(methods), ["add", "read */ #error", "read_error"]);
    assert.deepEqual(methods.add.run({ count: floats([3], 1, 1, 1) }), {});
    run({ count: floats([3], 1, 1, 1) });
    assert.deepEqual(methods["read */ #error"].run(), { shapes: floats([3], 3, 4, 5) });
    const joined = methods.read_error.run({ "x.0": floats([1], 6), x_0: floats([2], 7, 8) });
    assert.deepEqual(joined.output0, floats([6], 3, 4, 5, 6, 7, 8));
  },

  async "names are inert, and keep their order"() {
    const stream = (await modelOf("names")).createStream();
    const odd = '*/ "\n\\ é\u2028😀${x}';
    const inputs = { ["__proto__"]: floats([1], 1), constructor: floats([1], 2), [odd]: floats([1], 3) };
    const names = ["21", "__proto__", "7", "then", "then_"];
    const outputs = await stream.run(inputs);
    assert.deepEqual(Object.keys(outputs), names);
    assert.deepEqual(Object.values(outputs).map(({ data }) => data[0]), [1, 2, 3, 1, 2]);
    assert.equal(Object.getPrototypeOf(outputs), Object.prototype);
    assert.deepEqual(Object.keys(stream.prepare().outputs), names);
    fails(() => stream.run({ ...inputs, [odd]: zeros(2) }), /é\u2028😀/);
    delete inputs.constructor;
    fails(() => stream.run(inputs), /'constructor' is missing/);
  },

  async "the module is found wherever it is"() {
    const { load } = await import("./sum.js");
    const bytes = readFileSync("sum.wasm"), url = new URL("sum.wasm", import.meta.url);
    const server = createServer((request, response) =>
      response.writeHead(request.url === "/sum.wasm" ? 200 : 404).end(bytes));
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
    const site = `http://127.0.0.1:${server.address().port}`;
    for (const source of [
      bytes, Uint8Array.from(bytes).buffer, new WebAssembly.Module(bytes), new Response(bytes),
      url, url.href, "sum.wasm", `${site}/sum.wasm`, new URL("sum.wasm", site),
      fetch(`${site}/sum.wasm`),
    ])
      assert.deepEqual((await load(source)).createStream().run(rows(1, 1, 1)).y.data[2], 4);
    await assert.rejects(load(`${site}/other.wasm`), /other.wasm: status 404/);
    server.close();
    server.closeAllConnections();
  },

  async "another module is refused"() {
    const { load } = await import("./sum.js");
    const empty = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
    const importing = [...empty, 2, 8, 1, 1, 0x61, 1, 0x62, 2, 0, 0];
    for (const bytes of [readFileSync("methods.wasm"), empty, importing])
      await assert.rejects(load(Uint8Array.from(bytes)), /not compiled together with this .js/);
    await assert.rejects(load(readFileSync("sum.js")), WebAssembly.CompileError);
  },

  async "growth of the memory leaves arrays and calls whole"() {
    const model = await modelOf("sum"), stream = model.createStream();
    const call = stream.prepare(rows(0, 0, 0)), { y } = stream.run(rows(0, 0, 0));
    for (const count of [1e5, 1e6]) {
      const before = model.memoryBytes;
      const large = model.createStream().run({ x: zeros(count, 3), calls: zeros(3) });
      assert.ok(model.memoryBytes > before);
      assert.deepEqual([...large.y.data.subarray(-3)], [1, 2, 3]);
      call.run();
      assert.deepEqual([used(call.outputs.y), [...y.data]], [[1, 2, 3], [1, 2, 3]]);
    }
    assert.deepEqual([...call.inputs.calls.data], [2, 2, 2]);
  },

  async "running out of memory is an exception"() {
    const [model, exhaust] = await exhaustibleModelOf("sum"), stream = model.createStream();
    const call = stream.prepare(rows(0, 0, 0));
    exhaust();
    fails(() => model.createStream(), /memory/, "OUT_OF_MEMORY");
    fails(() => stream.clone(), /allocate/, "OUT_OF_MEMORY");
    fails(() => stream.run({ x: zeros(1e4, 3), calls: zeros(3) }), /allocate/, "OUT_OF_MEMORY");
    call.run();
    assert.deepEqual(used(call.outputs.y), [1, 2, 3]);
  },

  async "a freed stream cannot be used"() {
    const model = await modelOf("chunks"), stream = model.createStream();
    const inputs = { input: zeros(1, 2, 4) }, call = stream.prepare(inputs);
    const state = stream.getState(), saved = stream.saveState();
    stream.free();
    const next = model.createStream();
    stream.free();
    for (const action of [
      () => stream.run(inputs), () => stream.prepare(inputs), () => stream.seed(1),
      () => stream.setState(state), () => stream.restoreState(saved), stream.methods.forward.flush,
      stream.reset, stream.getState, stream.saveState, stream.clone, call.run, call.flush,
    ])
      fails(action, /has been freed/);
    assert.deepEqual(next.saveState(), saved);
  },

  async "streams do not leak, and live as long as any part is held"() {
    const model = await modelOf("sum");
    const call = model.createStream().prepare(rows(1, 1, 1)), { run } = model.createStream();
    const sizes = [];
    for (let round = 0; round < 12; round++) {
      for (let i = 0; i < 20; i++) {
        const stream = model.createStream();
        stream.run({ x: zeros(5000, 3), calls: zeros(3) });
        if (i % 2) stream.clone().free();
      }
      gc();
      await nextTask();
      await nextTask();
      sizes.push(model.memoryBytes);
      call.run();
      assert.equal(call.outputs.y.data[0], 2 + round);
      assert.equal(run(rows(1, 1, 1)).y.data[0], 2 + round);
    }
    assert.ok(sizes.at(-1) < 1.5 * sizes[0], `${sizes}`);
  },

  async "a prepared call takes smaller inputs, but no larger"() {
    const stream = (await modelOf("sum")).createStream();
    fails(() => stream.prepare(), /'x' needs a shape/);
    const call = stream.prepare({ x: { shape: [2, 3] } }), { x } = call.inputs;
    x.data.set([1, 2, 3, 4, 5, 6]);
    x.shape[0] = 1;
    call.run();
    assert.deepEqual([used(call.outputs.y), call.outputs.y.shape], [[2, 4, 6], [1, 3]]);
    x.shape[0] = 3;
    fails(call.run, /capacity/);
    x.shape[0] = 0.5;
    fails(call.run, /needs a shape/);
    assert.throws(() => (x.data = new Float32Array(6)), TypeError);
  },

  async "a prepared output whose size depends on data grows"() {
    const stream = (await modelOf("count")).createStream();
    const call = stream.prepare({ input0: { data: BigInt64Array.of(3n), shape: [] } });
    const { data } = call.outputs.output0;
    for (const count of [2, 3, 0, 50]) {
      call.inputs.input0.data[0] = BigInt(count);
      call.run();
      assert.deepEqual(used(call.outputs.output0), Array.from(Array(count).keys(), BigInt));
      assert.equal(call.outputs.output0.data === data, count <= 3);
    }
  },

  async "prepared calls allocate nothing"() {
    const [model, exhaust] = await exhaustibleModelOf("chunks"), stream = model.createStream();
    const call = stream.prepare({ input: { shape: [1, 2, 20] } });
    const { input } = call.inputs, [output] = Object.values(call.outputs), { data } = output;
    input.data.forEach((_, i) => (input.data[i] = Math.sin(i)));
    const summing = (await modelOf("sum")).createStream().prepare({ x: { shape: [4, 3] } });
    exhaust();
    function work(count) {
      for (let i = 0; i < count; i++) {
        input.shape[2] = (i * 5) % 21;
        call.run();
        summing.run();
        if (i % 7 === 6) call.flush();
        if (i % 700 === 699) stream.reset();
      }
    }
    // The engine's own notes on each function come first.
    work(2100);
    gc();
    const young = () =>
      getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space").space_used_size;
    const before = young();
    work(70000);
    const growth = young() - before;
    // One object in each flush would take over 100 kB.
    assert.ok(growth >= 0 && growth < 20000, `the heap grew by ${growth} bytes`);
    assert.ok(output.data === data && data.some(Boolean));
  },
};

await cases[process.argv[2]]();
