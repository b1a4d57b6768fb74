// The JavaScript interface of a model compiled by rnnexport.

// The compiler drops indentation and every other line that is only a comment,
// and fills in the fingerprint. model.d.ts documents the interface.
//
// No view of the module's memory is handed out, since growth would empty it and
// a freed stream would leave it dangling. Tensors are copied in and out.
//
// An AudioWorklet has no fetch, URL or TextDecoder, so only `load` may use them.

// The FNV-1a hash of the signature that the types were made from.
const FINGERPRINT = MODELFINGERPRINT;

// In the order of rnnexport_dtype, from 1.
const ARRAYS = {
  bool: Uint8Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  complex64: Float32Array,
  complex128: Float64Array,
};
// In the order of rnnexport_status, from 1.
const STATUSES = ["INVALID_ARGUMENT", "CHECK_FAILED", "OUT_OF_MEMORY", "INVALID_STATE"];
// The size of an rnnexport_tensor. Its 32-bit words are data, capacity, dtype
// and rank, and then two for each size.
const TENSOR = 80;
const NONE = [];

export class ModelError extends Error {
  constructor(message, status = STATUSES[0]) {
    super(message);
    this.name = "ModelError";
    this.status = status;
  }
}

function refuse(message, status) {
  throw new ModelError(message, status);
}

const bytesOf = (data) =>
  ArrayBuffer.isView(data)
    ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
    : new Uint8Array(data);

const tagOf = (value) => value?.[Symbol.toStringTag];
const isBytes = (value) => ArrayBuffer.isView(value) || /ArrayBuffer$/.test(tagOf(value));

function decode(bytes) {
  const escaped = Array.from(bytes, (byte) => "%" + (256 + byte).toString(16).slice(1)).join("");
  try {
    return decodeURIComponent(escaped);
  } catch {
    // A long message may be cut inside a letter.
    return unescape(escaped);
  }
}

function portsOf(tensors) {
  const taken = new Set();
  return tensors.map((tensor) => {
    let { name, dtype } = tensor;
    while (taken.has(name)) name += "_";
    taken.add(name);
    const code = Object.keys(ARRAYS).indexOf(dtype) + 1;
    return { ...tensor, name, code, Type: ARRAYS[dtype], parts: code > 13 ? 2 : 1 };
  });
}

// An object lists names such as "7" first, unless a proxy says otherwise.
function byName(ports, values) {
  const names = ports.map((port) => port.name);
  const named = Object.fromEntries(names.map((name, i) => [name, values[i]]));
  const isInOrder = Object.keys(named).every((name, i) => name === names[i]);
  return isInOrder ? named : new Proxy(Object.preventExtensions(named), { ownKeys: () => names });
}

// The length of the typed array for a shape.
function lengthOf(port, shape) {
  let length = port.parts;
  let isValid = Array.isArray(shape) && shape.length <= 8;
  for (let i = 0; isValid && i < shape.length; i++) {
    isValid = Number.isInteger(shape[i]) && shape[i] >= 0 && shape[i] < 2 ** 31;
    if (isValid) length *= shape[i];
  }
  if (!isValid) refuse(`'${port.name}' needs a shape: an array of at most 8 whole numbers`);
  return length;
}

// A tensor whose array is the module's own. `halves` is for copying.
function blank(port, shape, length = lengthOf(port, shape)) {
  const halves = new Uint16Array(Math.ceil((length * port.Type.BYTES_PER_ELEMENT) / 2));
  const data = new port.Type(halves.buffer, 0, length);
  return { data, shape, halves, bytes: bytesOf(data) };
}

// The caller's tensors, in the order of the ports. An example may lack its
// data, and all of it if its shape is static.
function checked(ports, named, areExamples) {
  for (const name of Object.keys(named ?? {}))
    if (!ports.some((port) => port.name === name))
      refuse(`there is no tensor '${name}', only [${ports.map((port) => port.name)}]`);
  return ports.map((port) => {
    const { name, Type } = port;
    const given = Object.hasOwn(named ?? {}, name) ? named[name] : undefined;
    if (!given && !areExamples) refuse(`'${name}' is missing`);
    const { data, shape } = given ?? port;
    if (tagOf(data) !== Type.name && (data || !areExamples))
      refuse(`'${name}' is ${port.dtype}, so it must be { data: ${Type.name}, shape }`);
    const length = lengthOf(port, shape);
    if (data && data.length !== length)
      refuse(`'${name}' has data of length ${data.length}, expected ${length} for [${shape}]`);
    if (!areExamples) return { shape: [...shape], bytes: bytesOf(data) };
    const copy = blank(port, [...shape]);
    if (data) copy.data.set(data);
    return copy;
  });
}

// The library sees only copies, so it cannot tell.
function checkApart(ports, tensors) {
  const overlap = (a, b) =>
    a.buffer === b.buffer &&
    Math.max(a.byteOffset, b.byteOffset) < Math.min(a.byteOffset + a.length, b.byteOffset + b.length);
  ports.forEach(({ name, mutated }, i) => {
    if (mutated && tensors.some(({ bytes }, j) => i !== j && overlap(bytes, tensors[i].bytes)))
      refuse(`mutated input '${name}' overlaps another input`);
  });
}

function open({ exports: wasm }) {
  let bytes = [], halves, words;
  // All streams pass their tensors through one block: descriptions, then data.
  let scratch = 0, room = 0;

  // Call this after any function of the library, since growth empties the views.
  function look() {
    if (bytes[0] !== undefined) return;
    const { buffer } = wasm.memory;
    bytes = new Uint8Array(buffer);
    halves = new Uint16Array(buffer);
    words = new Uint32Array(buffer);
  }

  function textAt(pointer) {
    look();
    return bytes.subarray(pointer, bytes.indexOf(0, pointer));
  }

  function check(status, stream) {
    if (status) refuse(decode(textAt(wasm.error(stream))), STATUSES[status - 1]);
    look();
  }

  // A failure keeps the old block, on which prepared calls depend.
  function makeRoom(size) {
    if (size > room) {
      const wanted = size + (room >>> 1);
      const larger = wanted < 2 ** 31 && wasm.allocate(wanted);
      if (!larger) refuse(`cannot allocate ${wanted} bytes`, STATUSES[2]);
      if (room) wasm.release(scratch);
      scratch = larger;
      room = wanted;
    }
    look();
  }

  // From here to `copyOut`, nothing may make a closure, an iterator or a
  // fraction: a prepared call must not allocate even before it is optimised.

  // Writes the tensors, and descriptions for outputs that the stream is to
  // hold. Gives the address of the latter.
  function put(ports, tensors, outputCount) {
    const head = (ports.length + outputCount) * TENSOR;
    let size = head + 16;
    for (let i = 0; i < ports.length; i++) size += tensors[i].bytes.length + 16;
    makeRoom(size);
    bytes.fill(0, scratch, scratch + head);
    for (let i = 0, data = scratch + head; i < ports.length; i++) {
      const { shape, bytes: source } = tensors[i];
      const at = (scratch + i * TENSOR) >>> 2;
      lengthOf(ports[i], shape);
      bytes.set(source, data);
      words[at] = data;
      words[at + 1] = source.length;
      words[at + 2] = ports[i].code;
      words[at + 3] = shape.length;
      for (let axis = 0; axis < shape.length; axis++) words[at + 4 + 2 * axis] = shape[axis];
      data += ((source.length + 15) >>> 4) * 16;
    }
    return scratch + ports.length * TENSOR;
  }

  const dataOf = (tensors, index) => words[(tensors + index * TENSOR) >>> 2];

  function shapeOf(tensors, index, shape = []) {
    const at = (tensors + index * TENSOR) >>> 2;
    for (let axis = 0; axis < words[at + 3]; axis++) shape[axis] = words[at + 4 + 2 * axis] | 0;
    return shape;
  }

  // `set` would need a new view, and a 32-bit value may be boxed.
  function copyOut(to, pointer, size) {
    const from = halves, start = pointer >>> 1, count = (size + 1) >>> 1;
    for (let i = 0; i < count; i++) to[i] = from[start + i];
  }

  const take = (ports, tensors) =>
    byName(ports, ports.map((port, i) => {
      const shape = shapeOf(tensors, i);
      const start = dataOf(tensors, i);
      const end = start + lengthOf(port, shape) * port.Type.BYTES_PER_ELEMENT;
      return { data: new port.Type(bytes.slice(start, end).buffer), shape };
    }));

  const text = wasm.signature && wasm.allocate ? textAt(wasm.signature()) : [];
  const hash = text.reduce((hash, byte) => Math.imul(hash ^ byte, 0x1000193), 0x811c9dc5);
  if (hash >>> 0 !== FINGERPRINT) refuseModule();
  const signature = JSON.parse(decode(text));
  const state = portsOf(signature.state);
  const calls = (signature.methods ?? [{ ...signature, name: "forward" }]).map((call) => ({
    ...call,
    inputs: portsOf(call.inputs),
    outputs: portsOf(call.outputs),
  }));
  const forgotten = new FinalizationRegistry(wasm.destroy);

  function methodOf({ inputs, outputs, symbol, stream: chunks }, self, clone) {
    const prefix = symbol ? symbol + "_" : "";
    const run = wasm[prefix + "run"];

    function invoke(action, tensors, stream = self()) {
      const results = put(inputs, tensors, outputs.length);
      check(action(stream, scratch, results), stream);
      return results;
    }

    const flushFunction = chunks && wasm[chunks.flush.symbol];
    function flush() {
      const stream = self();
      const results = put(NONE, NONE, outputs.length);
      check(flushFunction(stream, results), stream);
      return results;
    }

    // Shapes that hold the outputs of these inputs, or of any shorter chunk.
    function largestShapes(tensors) {
      const shapesAt = (results) => outputs.map((_, i) => shapeOf(results, i));
      let shapes = shapesAt(invoke(wasm[prefix + "output_shapes"], tensors));
      if (shapes.flat().includes(-1)) {
        const trial = clone();
        try {
          shapes = shapesAt(invoke(run, tensors, trial));
        } finally {
          wasm.destroy(trial);
        }
      }
      const frames = Math.max(...inputs.map(({ time }, i) =>
        time ? Math.ceil(tensors[i].shape[time.axis] / time.steps) : 0));
      outputs.forEach(({ time }, i) => {
        if (time?.steps >= 0) shapes[i][time.axis] = frames * time.steps + time.spare;
      });
      return shapes;
    }

    function prepare(examples) {
      const tensors = checked(inputs, examples, true);
      const rooms = largestShapes(tensors).map((shape, i) => blank(outputs[i], shape));
      invoke(wasm[prefix + "reserve"], tensors);
      const shown = rooms.map(({ data, shape }) => ({ data, shape, length: 0 }));

      function collect(results) {
        for (let i = 0; i < outputs.length; i++) {
          const shape = shapeOf(results, i, rooms[i].shape);
          const length = lengthOf(outputs[i], shape);
          // Only a size that depends on data can pass its example's.
          if (length > rooms[i].data.length) rooms[i] = blank(outputs[i], shape, 2 * length);
          const { data } = rooms[i];
          copyOut(rooms[i].halves, dataOf(results, i), length * data.BYTES_PER_ELEMENT);
          shown[i].data = data;
          shown[i].length = length;
        }
      }

      return {
        inputs: Object.freeze(
          byName(inputs, tensors.map(({ data, shape }) => Object.freeze({ data, shape })))),
        outputs: byName(outputs, shown),
        run() {
          collect(invoke(run, tensors));
          for (let i = 0; i < inputs.length; i++)
            if (inputs[i].mutated)
              copyOut(tensors[i].halves, dataOf(scratch, i), tensors[i].bytes.length);
        },
        ...(chunks && { flush: () => collect(flush()) }),
      };
    }

    return {
      run(named) {
        const tensors = checked(inputs, named);
        checkApart(inputs, tensors);
        const results = invoke(run, tensors);
        tensors.forEach(({ bytes: target }, i) => {
          const start = dataOf(scratch, i);
          if (inputs[i].mutated) target.set(bytes.subarray(start, start + target.length));
        });
        return take(outputs, results);
      },
      prepare,
      ...(chunks && { lookahead: chunks.lookahead, flush: () => take(outputs, flush()) }),
    };
  }

  function streamAt(pointer) {
    // Whatever can use the stream holds this function, so it stands for it.
    const self = () => pointer || refuse("the stream has been freed");
    forgotten.register(self, pointer, self);

    function clone() {
      makeRoom(16);
      check(wasm.clone(self(), scratch), pointer);
      return dataOf(scratch, 0);
    }

    function free() {
      forgotten.unregister(self);
      wasm.destroy(pointer);
      pointer = 0;
    }

    const methods = calls.map((call) => methodOf(call, self, clone));
    return {
      ...methods[0],
      methods: byName(calls, methods),
      reset: () => check(wasm.reset(self()), pointer),
      seed(seed) {
        if (!(Number.isInteger(seed) || typeof seed === "bigint") || seed < 0 || seed >= 2 ** 64)
          refuse("a seed must be a whole number from 0 to 2^64 - 1");
        check(wasm.seed(self(), BigInt(seed)), pointer);
      },
      getState() {
        const tensors = put(NONE, NONE, state.length);
        check(wasm.get_state(self(), tensors), pointer);
        return take(state, tensors);
      },
      setState(named) {
        put(state, checked(state, named), 0);
        check(wasm.set_state(self(), scratch), pointer);
      },
      saveState() {
        const size = wasm.state_size(self());
        makeRoom(size);
        check(wasm.save_state(pointer, scratch, size), pointer);
        return bytes.slice(scratch, scratch + size);
      },
      restoreState(saved) {
        if (!isBytes(saved)) refuse("a saved state must be bytes");
        saved = bytesOf(saved);
        makeRoom(saved.length);
        bytes.set(saved, scratch);
        check(wasm.restore_state(self(), scratch, saved.length), pointer);
      },
      clone: () => streamAt(clone()),
      free,
      ...(Symbol.dispose && { [Symbol.dispose]: free }),
    };
  }

  return {
    signature: JSON.parse(decode(text)),
    get memoryBytes() {
      return wasm.memory.buffer.byteLength;
    },
    createStream() {
      makeRoom(16);
      check(wasm.create(scratch), 0);
      return streamAt(dataOf(scratch, 0));
    },
  };
}

const refuseModule = () => refuse("this .wasm was not compiled together with this .js");
const importsFor = (module) => (WebAssembly.Module.imports(module).length ? refuseModule() : {});
const isModule = (source) => tagOf(source) === "WebAssembly.Module";

export function loadSync(source) {
  const module = isModule(source) ? source : new WebAssembly.Module(source);
  return open(new WebAssembly.Instance(module, importsFor(module)));
}

async function read(source) {
  if (typeof source === "string" || source?.href) {
    const address = String(source);
    if (globalThis.process?.versions?.node && !/^(https?|data|blob):/i.test(address)) {
      // A variable keeps bundlers from looking for it.
      const files = "node:fs/promises";
      const { readFile } = await import(/* webpackIgnore: true */ /* @vite-ignore */ files);
      return readFile(/^file:/i.test(address) ? new URL(address) : address);
    }
    if (!globalThis.fetch) refuse("there is no fetch here, so pass the bytes of the .wasm");
    source = await fetch(address);
  }
  if (source?.ok === false) refuse(`cannot load ${source.url}: status ${source.status}`);
  return source?.arrayBuffer ? source.arrayBuffer() : source;
}

export async function load(source) {
  source = await read(await source);
  const module = isModule(source) ? source : await WebAssembly.compile(source);
  return open(await WebAssembly.instantiate(module, importsFor(module)));
}

// End of what rnnexport wrote.
