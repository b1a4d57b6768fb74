#include "Stream.h"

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

template <typename Function, typename... Arguments>
static rnnexport_status withoutGil(Function function, Arguments... arguments) {
  PyThreadState *thread = PyEval_SaveThread();
  rnnexport_status status = function(arguments...);
  PyEval_RestoreThread(thread);
  return status;
}

Stream::~Stream() {
  if (handle)
    api.destroy(handle);
  if (library)
    dlclose(library);
}

bool Stream::open(const char *path, const char *name, int threads) {
  auto refuse = [](const char *message) {
    raise("LoadError", message);
    return false;
  };
  auto find = [&](auto &function, const char *suffix) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(
        dlsym(library, (std::string(name) + "_" + suffix).c_str()));
    return function != nullptr;
  };
  library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library || !find(api.abiVersion, "abi_version"))
    return refuse(dlerror());
  if (api.abiVersion() != RNNEXPORT_ABI_VERSION)
    return refuse("the library is from an incompatible version of rnnexport");
  if (!find(api.create, "create") || !find(api.destroy, "destroy") ||
      !find(api.error, "error") || !find(api.setThreads, "set_threads") ||
      !find(api.outputShapes, "output_shapes") || !find(api.run, "run") ||
      !find(api.reset, "reset") || !find(api.getState, "get_state") ||
      !find(api.setState, "set_state"))
    return refuse(dlerror());
  if (find(api.runAsync, "run_async") &&
      (!find(api.setDevice, "set_device") || !find(api.device, "device")))
    return refuse(dlerror());
  if (api.create(&handle) != RNNEXPORT_OK)
    return refuse(api.error(nullptr));
  if (threads > 0)
    api.setThreads(handle, threads);
  return true;
}

std::unique_lock<std::mutex> Stream::lock() {
  // The thread that has the stream needs the GIL before it can let go.
  std::unique_lock<std::mutex> held(mutex, std::try_to_lock);
  if (!held) {
    PyThreadState *thread = PyEval_SaveThread();
    held.lock();
    PyEval_RestoreThread(thread);
  }
  return held;
}

bool Stream::check(rnnexport_status status,
                   std::unique_lock<std::mutex> &held) {
  if (status == RNNEXPORT_OK)
    return true;
  // Raising can run Python code, which may call this stream.
  std::string message = api.error(handle);
  held.unlock();
  if (status == RNNEXPORT_UNSUPPORTED_DEVICE)
    raise("LoadError", message.c_str());
  else if (status == RNNEXPORT_DEVICE_FAILED ||
           (status == RNNEXPORT_OUT_OF_MEMORY && isCuda()))
    raise("DeviceError", message.c_str());
  else
    raise("InputError", message.c_str());
  return false;
}

static bool hasKnownShape(const rnnexport_tensor &tensor) {
  return std::all_of(tensor.shape, tensor.shape + tensor.rank,
                     [](int64_t size) { return size >= 0; });
}

static Ref copyToArray(const Port &port, const rnnexport_tensor &tensor) {
  Ref array = port.allocate(tensor);
  if (array)
    std::memcpy(PyArray_DATA(asArray(array.get())), tensor.data,
                PyArray_NBYTES(asArray(array.get())));
  return array;
}

Ref Stream::run(Inputs &inputs, PyObject *wrap) {
  size_t count = plan.outputs.size();
  SmallArray<rnnexport_tensor> outputs(count);
  SmallArray<Ref> arrays(count);
  std::unique_lock<std::mutex> held = lock();
  if (!check(api.outputShapes(handle, inputs.tensors.data(), outputs.data()),
             held))
    return nullptr;

  // The stream holds every output that has no array, and so explains why one
  // that NumPy cannot allocate is impossible.
  for (size_t i = 0; i < count; ++i) {
    if (!hasKnownShape(outputs[i]))
      continue;
    if ((arrays[i] = plan.outputs[i].allocate(outputs[i])))
      plan.outputs[i].view(arrays[i].get(), outputs[i]);
    else
      PyErr_Clear();
  }
  if (!check(withoutGil(api.run, handle, inputs.tensors.data(), outputs.data()),
             held))
    return nullptr;
  for (size_t i = 0; i < count; ++i)
    if (!arrays[i] && !(arrays[i] = copyToArray(plan.outputs[i], outputs[i])))
      return nullptr;
  held.unlock();
  return plan.nest(arrays.data(), wrap);
}

static Ref shapeOf(const rnnexport_tensor &tensor) {
  return Ref(PyArray_IntTupleFromIntp(tensor.rank, tensor.shape));
}

/// Points `output` at the memory of what it returns.
static Ref allocateResult(const Port &port, size_t index,
                          rnnexport_tensor &output, PyObject *allocate) {
  Ref made(PyObject_CallFunction(allocate, "nN", Py_ssize_t(index),
                                 shapeOf(output).release()));
  if (made.get() == Py_None) {
    if ((made = port.allocate(output)))
      port.view(made.get(), output);
    return made;
  }
  PyObject *tensor;
  unsigned long long address, bytes;
  if (!made || !PyArg_ParseTuple(made.get(), "OKK", &tensor, &address, &bytes))
    return nullptr;
  output.data = reinterpret_cast<void *>(address);
  output.capacity = bytes;
  return share(tensor);
}

Ref Stream::runAsync(Inputs &inputs, void *cudaStream,
                     const DeviceResults &results) {
  size_t count = plan.outputs.size();
  SmallArray<rnnexport_tensor> outputs(count);
  SmallArray<Ref> tensors(count);
  std::unique_lock<std::mutex> held = lock();
  if (!check(api.outputShapes(handle, inputs.tensors.data(), outputs.data()),
             held))
    return nullptr;
  for (size_t i = 0; i < count; ++i)
    if (hasKnownShape(outputs[i]) &&
        !(tensors[i] =
              allocateResult(plan.outputs[i], i, outputs[i], results.allocate)))
      return nullptr;
  if (!check(withoutGil(api.runAsync, handle, inputs.tensors.data(),
                        outputs.data(), cudaStream),
             held))
    return nullptr;
  for (size_t i = 0; i < count; ++i) {
    if (!tensors[i])
      tensors[i].reset(PyObject_CallFunction(
          results.copy, "nNN", Py_ssize_t(i), shapeOf(outputs[i]).release(),
          PyLong_FromVoidPtr(outputs[i].data)));
    if (!tensors[i])
      return nullptr;
  }
  held.unlock();
  return plan.nest(tensors.data(), results.wrap);
}

bool Stream::setDevice(int device) {
  std::unique_lock<std::mutex> held = lock();
  return check(withoutGil(api.setDevice, handle, device), held);
}

int Stream::device() {
  std::unique_lock<std::mutex> held = lock();
  return api.device(handle);
}

void Stream::reset() {
  std::unique_lock<std::mutex> held = lock();
  api.reset(handle);
}

Ref Stream::getState() {
  size_t count = plan.state.size();
  SmallArray<rnnexport_tensor> state(count);
  Ref arrays(PyList_New(Py_ssize_t(count)));
  std::unique_lock<std::mutex> held = lock();
  if (!check(isCuda() ? withoutGil(api.getState, handle, state.data())
                      : api.getState(handle, state.data()),
             held))
    return nullptr;
  for (size_t i = 0; arrays && i < count; ++i) {
    Ref array = copyToArray(plan.state[i], state[i]);
    if (!array)
      return nullptr;
    PyList_SET_ITEM(arrays.get(), i, array.release());
  }
  return arrays;
}

bool Stream::setState(rnnexport_tensor *state) {
  std::unique_lock<std::mutex> held = lock();
  return check(api.setState(handle, state), held);
}

} // namespace rnnexport::python
