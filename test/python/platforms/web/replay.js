// Makes a list of calls, once through `run` and once through prepared calls. A tensor travels as
// the name of its typed array, its bytes and its shape. A failed check gives its message.

const unpack = ({ type, bytes, shape }) => ({
  data: new globalThis[type](Uint8Array.from(bytes).buffer),
  shape,
});

const pack = ({ data, shape, length = data.length }) => ({
  type: data.constructor.name,
  bytes: [...new Uint8Array(data.buffer, data.byteOffset, length * data.BYTES_PER_ELEMENT)],
  shape: [...shape],
});

function outcomeOf(action) {
  try {
    return Object.values(action()).map(pack);
  } catch (error) {
    if (error.status !== "CHECK_FAILED") throw error;
    return error.message;
  }
}

export function replay(model, calls) {
  const { signature } = model;
  function inputsOf({ method, inputs }) {
    const ports = (signature.methods?.find(({ name }) => name === method) ?? signature).inputs;
    return Object.fromEntries(inputs.map((input, i) => [ports[i].name, unpack(input)]));
  }

  const stream = model.createStream();
  const plain = calls.map((call) => outcomeOf(() =>
    call.method === "flush" ? stream.flush() : stream.methods[call.method].run(inputsOf(call))));

  stream.reset();
  const sizeOf = ({ inputs }) => inputs.reduce((sum, { bytes }) => sum + bytes.length, 0);
  const ready = {};
  for (const call of [...calls].sort((a, b) => sizeOf(b) - sizeOf(a)))
    if (call.method !== "flush")
      ready[call.method] ??= stream.methods[call.method].prepare(inputsOf(call));
  const prepared = calls.map((call) => outcomeOf(() => {
    const { inputs, outputs, run, flush } = ready[call.method] ?? ready.forward;
    for (const [name, { data, shape }] of Object.entries(inputsOf(call))) {
      inputs[name].data.set(data);
      Object.assign(inputs[name].shape, shape);
    }
    (call.method === "flush" ? flush : run)();
    return outputs;
  }));
  return [plain, prepared];
}
