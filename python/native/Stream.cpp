#include "Stream.h"

#include "Watch.h"

#include <algorithm>
#include <cstring>
#include <dlfcn.h>
#include <string>

namespace rnnexport::python {

void raise(const char *error, const char *message) {
  Ref errors(PyImport_ImportModule("rnnexport._errors"));
  Ref type(errors ? PyObject_GetAttrString(errors.get(), error) : nullptr);
  if (type)
    PyErr_Format(type.get(), "%s", message);
}

Stream::~Stream() {
  if (shared.handle && !shared.isAbandoned)
    shared.destroy(shared.handle);
  if (library)
    dlclose(library);
}

bool Stream::open(const char *path, const char *name, int threads) {
  auto refuse = [](const char *message) {
    raise("LoadError", message);
    return false;
  };
  auto findIn = [&](const std::string &prefix, auto &function,
                    const char *suffix) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(
        dlsym(library, (prefix + suffix).c_str()));
    return function != nullptr;
  };
  auto find = [&](auto &function, const char *suffix) {
    return findIn(std::string(name) + "_", function, suffix);
  };
  library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library || !find(api.abiVersion, "abi_version"))
    return refuse(dlerror());
  if (api.abiVersion() != RNNEXPORT_ABI_VERSION)
    return refuse("the library is from an incompatible version of rnnexport");
  if (!find(api.create, "create") || !find(api.clone, "clone") ||
      !find(shared.destroy, "destroy") || !find(api.error, "error") ||
      !find(api.setThreads, "set_threads") || !find(api.reset, "reset") ||
      !find(api.getState, "get_state") || !find(api.setState, "set_state"))
    return refuse(dlerror());
  if (find(api.setDevice, "set_device") && !find(api.device, "device"))
    return refuse(dlerror());
  for (Method &method : methods) {
    auto findOwn = [&](auto &function, const char *plain, const char *flush) {
      return method.isFlush ? findIn(method.prefix, function.flush, flush)
                            : findIn(method.prefix, function.plain, plain);
    };
    if (!findOwn(method.outputShapes, "_output_shapes", "_shapes") ||
        !findOwn(method.run, "_run", "") ||
        (isCuda() && !findOwn(method.runAsync, "_run_async", "_async")))
      return refuse(dlerror());
  }
  find(api.setStopCheck, "set_stop_check");
  find(api.seed, "seed");
  if (api.create(&shared.handle) != RNNEXPORT_OK)
    return refuse(api.error(nullptr));
  if (threads > 0)
    api.setThreads(shared.handle, threads);
  return true;
}

inline bool Stream::enter(Turn &turn, Access access) {
  if (!turn.take())
    return false;
  turn.handle = shared.handle;
  bool isPaused =
      access == Access::Changes && turn.isInUseByAnother(turn.handle);
  return (!isPaused && !shared.isAbandoned) || replaceHandle(turn, isPaused);
}

/// A call that has not ended has left the state alone, but not its other
/// memory.
bool Stream::replaceHandle(Turn &turn, bool isPaused) {
  MODELNAME_stream *copy;
  rnnexport_status status = withoutGil(api.clone, turn.handle, &copy);
  shared.isAbandoned = false;
  if (status == RNNEXPORT_OK)
    turn.handle = shared.handle = copy;
  // A child cannot clone a stream that has a device, which refuses work there.
  return !isPaused || check(status, turn);
}

template <typename Function, typename... Arguments>
inline bool Stream::watch(Turn &turn, int restarts, Function function,
                          Arguments... arguments) {
  rnnexport_status status;
  {
    // A device can keep the end of a call waiting.
    Watch watch(turn, restarts, /*commitsWithGil=*/!isCuda());
    if (api.setStopCheck)
      api.setStopCheck(turn.handle, Watch::check, &watch);
    status = function(turn.handle, arguments...);
  }
  if (status == RNNEXPORT_OK)
    return true;
  if (!PyErr_Occurred() && turn.checkNotInterrupted() &&
      status != RNNEXPORT_STOPPED)
    check(status, turn);
  return false;
}

bool Stream::raiseFailure(rnnexport_status status, Turn &turn) {
  // Raising can run Python code, which may wait for a user of this stream.
  std::string message = api.error(turn.handle);
  turn.leave();
  if (status == RNNEXPORT_UNSUPPORTED_DEVICE)
    raise("LoadError", message.c_str());
  else if (status == RNNEXPORT_DEVICE_FAILED ||
           (status == RNNEXPORT_OUT_OF_MEMORY && isCuda()))
    raise("DeviceError", message.c_str());
  else
    raise("InputError", message.c_str());
  return false;
}

static Ref copyToArray(const Port &port, const rnnexport_tensor &tensor) {
  Ref array = port.allocate(tensor);
  if (array)
    std::memcpy(PyArray_DATA(asArray(array.get())), tensor.data,
                PyArray_NBYTES(asArray(array.get())));
  return array;
}

/// A signal handler that uses the stream comes before the call that it paused,
/// which therefore begins again.
template <typename Attempt>
static Ref untilDone(Attempt attempt) {
  for (int restarts = 0;; ++restarts)
    if (Ref result = attempt(restarts); result || PyErr_Occurred())
      return result;
}

inline bool Stream::findShapes(const Method &method, Turn &turn, Inputs &inputs,
                               rnnexport_tensor *outputs) {
  if (!method.plan.hasFixedOutputs)
    return check(
        method.outputShapes(turn.handle, inputs.tensors.data(), outputs), turn);
  for (const Port &port : method.plan.outputs)
    *outputs++ = port.declared;
  return true;
}

template <typename Finish>
Ref Stream::tryToRun(const Method &method, Inputs &inputs, int restarts,
                     Finish finish) {
  size_t count = method.plan.outputs.size();
  SmallArray<rnnexport_tensor> outputs(count);
  SmallArray<Ref> arrays(count);
  Turn turn(shared);
  if (!enter(turn, Access::Changes) ||
      !findShapes(method, turn, inputs, outputs.data()))
    return nullptr;

  // The stream holds every output that has no array, and so explains why one
  // that NumPy cannot allocate is impossible.
  for (size_t i = 0; i < count; ++i)
    if (hasKnownShape(outputs[i]) &&
        !(arrays[i] = method.plan.outputs[i].allocateFor(outputs[i])))
      PyErr_Clear();
  if (!watch(turn, restarts, method.run, inputs.tensors.data(), outputs.data()))
    return nullptr;
  for (size_t i = 0; i < count; ++i)
    if (!arrays[i] &&
        !(arrays[i] = copyToArray(method.plan.outputs[i], outputs[i])))
      return nullptr;
  turn.leave();
  return finish(arrays.data());
}

Ref Stream::run(const Method &method, Inputs &inputs, PyObject *wrap) {
  auto nest = [&](Ref *arrays) { return method.plan.nest(arrays, wrap); };
  return untilDone(
      [&](int restarts) { return tryToRun(method, inputs, restarts, nest); });
}

Ref Stream::runFlat(const Method &method, Inputs &inputs) {
  auto pack = [&](Ref *arrays) {
    auto count = Py_ssize_t(method.plan.outputs.size());
    Ref all(PyTuple_New(count));
    for (Py_ssize_t i = 0; all && i < count; ++i)
      PyTuple_SetItem(all.get(), i, arrays[i].release());
    return all;
  };
  return untilDone(
      [&](int restarts) { return tryToRun(method, inputs, restarts, pack); });
}

static Ref shapeOf(const rnnexport_tensor &tensor) {
  return Ref(PyArray_IntTupleFromIntp(tensor.rank, tensor.shape));
}

/// Points `output` at the memory of what it returns.
static Ref allocateResult(const Port &port, size_t index,
                          rnnexport_tensor &output, PyObject *allocate) {
  Ref made(PyObject_CallFunction(allocate, "nN", Py_ssize_t(index),
                                 shapeOf(output).release()));
  if (made.get() == Py_None)
    return port.allocateFor(output);
  PyObject *tensor;
  unsigned long long address, bytes;
  if (!made || !PyArg_ParseTuple(made.get(), "OKK", &tensor, &address, &bytes))
    return nullptr;
  output.data = reinterpret_cast<void *>(address);
  output.capacity = bytes;
  return share(tensor);
}

Ref Stream::runAsync(const Method &method, Inputs &inputs, void *cudaStream,
                     const DeviceResults &results) {
  return untilDone([&](int restarts) {
    return tryToRunAsync(method, inputs, cudaStream, results, restarts);
  });
}

Ref Stream::tryToRunAsync(const Method &method, Inputs &inputs,
                          void *cudaStream, const DeviceResults &results,
                          int restarts) {
  size_t count = method.plan.outputs.size();
  SmallArray<rnnexport_tensor> outputs(count);
  SmallArray<Ref> tensors(count);
  Turn turn(shared);
  if (!enter(turn, Access::Changes) ||
      !findShapes(method, turn, inputs, outputs.data()))
    return nullptr;
  for (size_t i = 0; i < count; ++i)
    if (hasKnownShape(outputs[i]) &&
        !(tensors[i] = allocateResult(method.plan.outputs[i], i, outputs[i],
                                      results.allocate)))
      return nullptr;
  if (turn.isReplaced() ||
      !watch(turn, restarts, method.runAsync, inputs.tensors.data(),
             outputs.data(), cudaStream))
    return nullptr;
  for (size_t i = 0; i < count; ++i) {
    if (!tensors[i])
      tensors[i].reset(PyObject_CallFunction(
          results.copy, "nNN", Py_ssize_t(i), shapeOf(outputs[i]).release(),
          PyLong_FromVoidPtr(outputs[i].data)));
    if (!tensors[i])
      return nullptr;
  }
  turn.leave();
  return method.plan.nest(tensors.data(), results.wrap);
}

bool Stream::setDevice(int device) {
  Turn turn(shared);
  return enter(turn, Access::Changes) &&
         check(withoutGil(api.setDevice, turn.handle, device), turn);
}

Ref Stream::device() {
  Turn turn(shared);
  if (!enter(turn, Access::Reads))
    return nullptr;
  int device = api.device(turn.handle);
  return device < 0 ? share(Py_None) : Ref(PyLong_FromLong(device));
}

bool Stream::reset() {
  Turn turn(shared);
  return enter(turn, Access::Changes) && check(api.reset(turn.handle), turn);
}

bool Stream::seed(uint64_t key) {
  if (!api.seed)
    return true;
  Turn turn(shared);
  return enter(turn, Access::Changes) &&
         check(isCuda() ? withoutGil(api.seed, turn.handle, key)
                        : api.seed(turn.handle, key),
               turn);
}

Ref Stream::getState() {
  size_t count = statePorts().size();
  SmallArray<rnnexport_tensor> state(count);
  Ref arrays(PyList_New(Py_ssize_t(count)));
  Turn turn(shared);
  if (!enter(turn, Access::Reads) ||
      !check(isCuda() ? withoutGil(api.getState, turn.handle, state.data())
                      : api.getState(turn.handle, state.data()),
             turn))
    return nullptr;
  for (size_t i = 0; arrays && i < count; ++i) {
    Ref array = copyToArray(statePorts()[i], state[i]);
    if (!array)
      return nullptr;
    PyList_SetItem(arrays.get(), i, array.release());
  }
  return arrays;
}

bool Stream::setState(rnnexport_tensor *state) {
  Turn turn(shared);
  return enter(turn, Access::Changes) &&
         check(api.setState(turn.handle, state), turn);
}

} // namespace rnnexport::python
