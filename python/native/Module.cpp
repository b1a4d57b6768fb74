// The module `rnnexport._runtime._native`, which `_native.pyi` describes.

#define RNNEXPORT_IMPORT_NUMPY
#include "DLPack.h"
#include "Device.h"
#include "Sampler.h"
#include "Stream.h"

#include <algorithm>
#include <new>

using namespace rnnexport::python;

namespace {

struct StreamObject {
  PyObject head;
  Stream stream;
};

} // namespace

static PyObject *toTorch = nullptr;

static Stream &streamOf(PyObject *self) {
  return reinterpret_cast<StreamObject *>(self)->stream;
}

/// Null, with an exception, if the library could not be loaded.
static Stream *openedStream(PyObject *self) {
  if (streamOf(self).isOpen())
    return &streamOf(self);
  Ref unused(PyObject_CallMethod(self, "_refuse_to_run", nullptr));
  return nullptr;
}

static bool viewAll(PyObject *arrays, const std::vector<Port> &ports,
                    rnnexport_tensor *tensors) {
  bool fits = PyTuple_Size(arrays) == Py_ssize_t(ports.size());
  for (size_t i = 0; fits && i < ports.size(); ++i)
    fits = ports[i].view(PyTuple_GET_ITEM(arrays, i), tensors[i]);
  if (!fits)
    PyErr_SetString(PyExc_TypeError, "expected a dense array for each tensor");
  return fits;
}

static PyObject *create(PyTypeObject *type, PyObject *, PyObject *) {
  PyObject *self = type->tp_alloc(type, 0);
  if (self)
    new (&streamOf(self)) Stream();
  return self;
}

static void destroy(PyObject *self) {
  PyTypeObject *type = Py_TYPE(self);
  streamOf(self).~Stream();
  type->tp_free(self);
  Py_DECREF(type);
}

static PyObject *call(PyObject *self, PyObject *args, PyObject *kwargs) {
  Stream *stream = openedStream(self);
  if (!stream)
    return nullptr;
  Inputs inputs(stream->plan.inputs.size());
  if (!stream->expectsDeviceTensors &&
      stream->plan.flatten(args, kwargs, inputs))
    return stream->run(inputs, inputs.hasTorch ? toTorch : nullptr).release();
  return PyObject_CallMethod(self, "_convert_and_call", "OO", args,
                             kwargs ? kwargs : Py_None);
}

static PyObject *openLibrary(PyObject *self, PyObject *args) {
  const char *path, *name;
  int threads;
  PyObject *plan;
  if (!PyArg_ParseTuple(args, "ssiO", &path, &name, &threads, &plan))
    return nullptr;
  Stream &stream = streamOf(self);
  if (stream.isOpen())
    return PyErr_Format(PyExc_TypeError, "the stream is already open");
  if (!stream.plan.read(plan) || !stream.open(path, name, threads))
    return nullptr;
  Py_RETURN_NONE;
}

static PyObject *run(PyObject *self, PyObject *args) {
  PyObject *arrays;
  int returnsTorch;
  Stream *stream = openedStream(self);
  if (!stream || !PyArg_ParseTuple(args, "Op", &arrays, &returnsTorch))
    return nullptr;
  Inputs inputs(stream->plan.inputs.size());
  if (!viewAll(arrays, stream->plan.inputs, inputs.tensors.data()))
    return nullptr;
  stream->expectsDeviceTensors = false;
  return stream->run(inputs, returnsTorch ? toTorch : nullptr).release();
}

/// Null, with an exception, unless the library is for CUDA.
static Stream *cudaStreamOf(PyObject *self) {
  Stream *stream = openedStream(self);
  if (!stream || stream->isCuda())
    return stream;
  raise("InputError", "the model is compiled for a CPU, so it has no device");
  return nullptr;
}

/// Reads an array, or the address, size in bytes and shape of a device tensor.
static bool viewAnywhere(PyObject *value, const Port &port,
                         rnnexport_tensor &tensor) {
  if (port.view(value, tensor))
    return true;
  unsigned long long address, bytes;
  PyObject *shape;
  if (!PyArg_Parse(value, "(KKO!)", &address, &bytes, &PyTuple_Type, &shape))
    return false;
  tensor = {reinterpret_cast<void *>(address),
            bytes,
            port.dtype,
            int32_t(PyTuple_GET_SIZE(shape)),
            {}};
  // The model refuses a higher rank before it reads any size.
  for (int axis = 0; axis < std::min(tensor.rank, RNNEXPORT_MAX_RANK); ++axis)
    tensor.shape[axis] = PyLong_AsLongLong(PyTuple_GET_ITEM(shape, axis));
  return !PyErr_Occurred();
}

static PyObject *runAsync(PyObject *self, PyObject *args) {
  PyObject *given;
  unsigned long long cudaStream;
  DeviceResults results;
  Stream *stream = cudaStreamOf(self);
  if (!stream ||
      !PyArg_ParseTuple(args, "O!KOOO", &PyTuple_Type, &given, &cudaStream,
                        &results.allocate, &results.copy, &results.wrap))
    return nullptr;
  const std::vector<Port> &ports = stream->plan.inputs;
  Inputs inputs(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    PyObject *value = PyTuple_GetItem(given, Py_ssize_t(i));
    if (!value || !viewAnywhere(value, ports[i], inputs.tensors[i]))
      return nullptr;
  }
  stream->expectsDeviceTensors = true;
  return stream->runAsync(inputs, reinterpret_cast<void *>(cudaStream), results)
      .release();
}

static PyObject *setDevice(PyObject *self, PyObject *args) {
  int device;
  Stream *stream = cudaStreamOf(self);
  if (!stream || !PyArg_ParseTuple(args, "i", &device) ||
      !stream->setDevice(device))
    return nullptr;
  Py_RETURN_NONE;
}

static PyObject *getDevice(PyObject *self, PyObject *) {
  Stream &stream = streamOf(self);
  return stream.isOpen() && stream.isCuda() ? stream.device().release()
                                            : Py_NewRef(Py_None);
}

static PyObject *interrupt(PyObject *self, PyObject *) {
  return PyBool_FromLong(streamOf(self).interrupt());
}

static PyObject *reset(PyObject *self, PyObject *) {
  Stream *stream = openedStream(self);
  if (!stream || !stream->reset())
    return nullptr;
  Py_RETURN_NONE;
}

static PyObject *seed(PyObject *self, PyObject *args) {
  unsigned long long key;
  Stream *stream = openedStream(self);
  if (!stream || !PyArg_ParseTuple(args, "K", &key) || !stream->seed(key))
    return nullptr;
  Py_RETURN_NONE;
}

static PyObject *getState(PyObject *self, PyObject *) {
  Stream *stream = openedStream(self);
  return stream ? stream->getState().release() : nullptr;
}

static PyObject *setState(PyObject *self, PyObject *arrays) {
  Stream *stream = openedStream(self);
  if (!stream)
    return nullptr;
  SmallArray<rnnexport_tensor> state(stream->plan.state.size());
  if (!viewAll(arrays, stream->plan.state, state.data()) ||
      !stream->setState(state.data()))
    return nullptr;
  Py_RETURN_NONE;
}

static PyObject *useTorch(PyObject *, PyObject *args) {
  PyObject *type, *convert;
  if (!PyArg_ParseTuple(args, "OO", &type, &convert))
    return nullptr;
  if (!toTorch) {
    torchTensorType = Py_NewRef(type);
    toTorch = Py_NewRef(convert);
  }
  Py_RETURN_NONE;
}

PyMODINIT_FUNC PyInit__native() {
  import_array();
  if (pthread_atfork(nullptr, nullptr, Turn::dropOtherThreads) != 0)
    return PyErr_NoMemory();
  static PyMethodDef methods[] = {
      {"_open", openLibrary, METH_VARARGS, nullptr},
      {"_run", run, METH_VARARGS, nullptr},
      {"_run_async", runAsync, METH_VARARGS, nullptr},
      {"_set_device", setDevice, METH_VARARGS, nullptr},
      {"_get_device", getDevice, METH_NOARGS, nullptr},
      {"_interrupt", interrupt, METH_NOARGS, nullptr},
      {"_reset", reset, METH_NOARGS, nullptr},
      {"_seed", seed, METH_VARARGS, nullptr},
      {"_get_state", getState, METH_NOARGS, nullptr},
      {"_set_state", setState, METH_O, nullptr},
      {}};
  static PyType_Slot slots[] = {
      {Py_tp_new, reinterpret_cast<void *>(create)},
      {Py_tp_dealloc, reinterpret_cast<void *>(destroy)},
      {Py_tp_call, reinterpret_cast<void *>(call)},
      {Py_tp_methods, methods},
      {}};
  static PyType_Spec spec = {"rnnexport._runtime._native.Stream",
                             sizeof(StreamObject), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
  static PyMethodDef functions[] = {
      {"use_torch", useTorch, METH_VARARGS, nullptr},
      {"take_capsule", takeCapsule, METH_O, nullptr},
      {"make_capsule", makeCapsule, METH_VARARGS, nullptr},
      {"sample", sample, METH_VARARGS, nullptr},
      {}};
  static PyModuleDef definition = {
      PyModuleDef_HEAD_INIT, "_native", {}, -1, functions, {}, {}, {}, {}};

  Ref module(PyModule_Create(&definition));
  Ref type(module ? PyType_FromSpec(&spec) : nullptr);
  if (!type || PyModule_AddObjectRef(module.get(), "Stream", type.get()) < 0)
    return nullptr;
  Ref device = makeDeviceType();
  if (!device ||
      PyModule_AddObjectRef(module.get(), "Device", device.get()) < 0)
    return nullptr;
  return module.release();
}
