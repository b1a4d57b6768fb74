// The module `rnnexport._runtime._native`, which `_native.pyi` describes.

#define RNNEXPORT_IMPORT_NUMPY
#include "DLPack.h"
#include "Device.h"
#include "Sampler.h"
#include "Stream.h"

#include <algorithm>
#include <new>
#include <utility>

using namespace rnnexport::python;

namespace {

struct StreamObject {
  PyObject head;
  Stream stream;
  /// The position of each method that is an attribute, by name, or null.
  PyObject *methodNames;
};

} // namespace

static PyObject *toTorch = nullptr;

static Stream &streamOf(PyObject *self) {
  return reinterpret_cast<StreamObject *>(self)->stream;
}

static PyObject *&methodNamesOf(PyObject *self) {
  return reinterpret_cast<StreamObject *>(self)->methodNames;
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
    fits = ports[i].view(PyTuple_GetItem(arrays, i), tensors[i]);
  if (!fits)
    PyErr_SetString(PyExc_TypeError, "expected a dense array for each tensor");
  return fits;
}

static PyObject *create(PyTypeObject *type, PyObject *, PyObject *) {
  PyObject *self = PyType_GenericAlloc(type, 0);
  if (self)
    new (&streamOf(self)) Stream();
  return self;
}

static void destroy(PyObject *self) {
  PyTypeObject *type = Py_TYPE(self);
  streamOf(self).~Stream();
  Py_DecRef(methodNamesOf(self));
  reinterpret_cast<freefunc>(PyType_GetSlot(type, Py_tp_free))(self);
  Py_DecRef(reinterpret_cast<PyObject *>(type));
}

/// Null, with an exception, if there is none at that position.
static Method *methodAt(Stream &stream, Py_ssize_t position) {
  if (size_t(position) < stream.methods.size())
    return &stream.methods[position];
  PyErr_SetString(PyExc_IndexError, "there is no such method");
  return nullptr;
}

static PyObject *runOn(Stream &stream, const Method &method, Inputs &inputs) {
  if (inputs.hasTorch || !method.plan.inputs.empty()) {
    stream.givesTorch = inputs.hasTorch;
    stream.givesOnDevice = false;
  }
  return stream.run(method, inputs, stream.givesTorch ? toTorch : nullptr)
      .release();
}

static PyObject *callOn(PyObject *model, Stream &stream, Method &method,
                        PyObject *args, PyObject *kwargs) {
  Inputs inputs(method.plan.inputs.size());
  bool needsPython =
      method.plan.inputs.empty()
          ? stream.givesOnDevice || (stream.givesTorch && !toTorch)
          : method.expectsDeviceTensors;
  if (!needsPython && method.plan.flatten(args, kwargs, inputs))
    return runOn(stream, method, inputs);
  return PyObject_CallMethod(model, "_convert_and_call", "nOO",
                             &method - stream.methods.data(), args,
                             kwargs ? kwargs : Py_None);
}

static PyObject *call(PyObject *self, PyObject *args, PyObject *kwargs) {
  Stream *stream = openedStream(self);
  if (!stream)
    return nullptr;
  if (!stream->mainMethod)
    return PyObject_CallMethod(self, "_refuse_to_choose", nullptr);
  return callOn(self, *stream, *stream->mainMethod, args, kwargs);
}

/// `binding` is a model and the position of a method.
static PyObject *callMethod(PyObject *binding, PyObject *args,
                            PyObject *kwargs) {
  PyObject *model = PyTuple_GetItem(binding, 0);
  Stream *stream = openedStream(model);
  Method *method =
      stream ? methodAt(*stream, PyLong_AsSsize_t(PyTuple_GetItem(binding, 1)))
             : nullptr;
  return method ? callOn(model, *stream, *method, args, kwargs) : nullptr;
}

static PyObject *bindMethod(PyObject *self, PyObject *position) {
  static PyMethodDef definition = {
      "method",
      reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(callMethod)),
      METH_VARARGS | METH_KEYWORDS, nullptr};
  Ref binding(PyTuple_Pack(2, self, position));
  return binding ? PyCFunction_New(&definition, binding.get()) : nullptr;
}

/// A model that kept its bound methods would be freed only by the collector.
static PyObject *getAttribute(PyObject *self, PyObject *name) {
  PyObject *names = methodNamesOf(self);
  PyObject *position = names ? PyDict_GetItem(names, name) : nullptr;
  return position ? bindMethod(self, position)
                  : PyObject_GenericGetAttr(self, name);
}

static PyObject *nameMethods(PyObject *self, PyObject *names) {
  Ref previous(std::exchange(methodNamesOf(self), Py_NewRef(names)));
  return none();
}

static PyObject *openLibrary(PyObject *self, PyObject *args) {
  const char *path, *name;
  int threads;
  PyObject *plans;
  Py_ssize_t mainPosition;
  if (!PyArg_ParseTuple(args, "ssiO!n", &path, &name, &threads, &PyTuple_Type,
                        &plans, &mainPosition))
    return nullptr;
  Stream &stream = streamOf(self);
  if (stream.isOpen())
    return PyErr_Format(PyExc_TypeError, "the stream is already open");
  stream.methods = std::vector<Method>(PyTuple_Size(plans));
  if (!methodAt(stream, std::max<Py_ssize_t>(mainPosition, 0)))
    return nullptr;
  for (Py_ssize_t i = 0; i < PyTuple_Size(plans); ++i) {
    const char *prefix;
    int isFlush;
    PyObject *plan;
    if (!PyArg_Parse(PyTuple_GetItem(plans, i), "(spO)", &prefix, &isFlush,
                     &plan) ||
        !stream.methods[i].plan.read(plan))
      return nullptr;
    stream.methods[i].prefix = prefix;
    stream.methods[i].isFlush = isFlush;
  }
  stream.mainMethod =
      mainPosition < 0 ? nullptr : &stream.methods[mainPosition];
  if (!stream.open(path, name, threads))
    return nullptr;
  return none();
}

static PyObject *run(PyObject *self, PyObject *args) {
  Py_ssize_t position;
  PyObject *arrays;
  int returnsTorch;
  Stream *stream = openedStream(self);
  if (!stream ||
      !PyArg_ParseTuple(args, "nOp", &position, &arrays, &returnsTorch))
    return nullptr;
  Method *method = methodAt(*stream, position);
  if (!method)
    return nullptr;
  Inputs inputs(method->plan.inputs.size());
  if (!viewAll(arrays, method->plan.inputs, inputs.tensors.data()))
    return nullptr;
  method->expectsDeviceTensors = false;
  inputs.hasTorch = returnsTorch;
  return runOn(*stream, *method, inputs);
}

/// Reads a method's position and a tuple. Null, with an exception, on failure.
static Method *methodAndArrays(PyObject *self, PyObject *args,
                               PyObject *&arrays) {
  Py_ssize_t position;
  Stream *stream = openedStream(self);
  return stream && PyArg_ParseTuple(args, "nO", &position, &arrays)
             ? methodAt(*stream, position)
             : nullptr;
}

static PyObject *runFlat(PyObject *self, PyObject *args) {
  PyObject *arrays;
  Method *method = methodAndArrays(self, args, arrays);
  if (!method)
    return nullptr;
  Inputs inputs(method->plan.inputs.size());
  if (!viewAll(arrays, method->plan.inputs, inputs.tensors.data()))
    return nullptr;
  return streamOf(self).runFlat(*method, inputs).release();
}

static PyObject *nestOutputs(PyObject *self, PyObject *args) {
  PyObject *arrays;
  Method *method = methodAndArrays(self, args, arrays);
  if (!method)
    return nullptr;
  size_t count = method->plan.outputs.size();
  SmallArray<rnnexport_tensor> unused(count);
  if (!viewAll(arrays, method->plan.outputs, unused.data()))
    return nullptr;
  SmallArray<Ref> outputs(count);
  for (size_t i = 0; i < count; ++i)
    outputs[i] = share(PyTuple_GetItem(arrays, i));
  return method->plan.nest(outputs.data(), nullptr).release();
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
            int32_t(PyTuple_Size(shape)),
            {}};
  // The model refuses a higher rank before it reads any size.
  for (int axis = 0; axis < std::min(tensor.rank, RNNEXPORT_MAX_RANK); ++axis)
    tensor.shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
  return !PyErr_Occurred();
}

static PyObject *runAsync(PyObject *self, PyObject *args) {
  Py_ssize_t position;
  PyObject *given;
  unsigned long long cudaStream;
  DeviceResults results;
  Stream *stream = cudaStreamOf(self);
  if (!stream || !PyArg_ParseTuple(args, "nO!KOOO", &position, &PyTuple_Type,
                                   &given, &cudaStream, &results.allocate,
                                   &results.copy, &results.wrap))
    return nullptr;
  Method *method = methodAt(*stream, position);
  if (!method)
    return nullptr;
  const std::vector<Port> &ports = method->plan.inputs;
  Inputs inputs(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    PyObject *value = PyTuple_GetItem(given, Py_ssize_t(i));
    if (!value || !viewAnywhere(value, ports[i], inputs.tensors[i]))
      return nullptr;
  }
  method->expectsDeviceTensors = true;
  return stream
      ->runAsync(*method, inputs, reinterpret_cast<void *>(cudaStream), results)
      .release();
}

static PyObject *setDevice(PyObject *self, PyObject *args) {
  int device;
  Stream *stream = cudaStreamOf(self);
  if (!stream || !PyArg_ParseTuple(args, "i", &device) ||
      !stream->setDevice(device))
    return nullptr;
  return none();
}

static PyObject *getDevice(PyObject *self, PyObject *) {
  Stream &stream = streamOf(self);
  return stream.isOpen() && stream.isCuda() ? stream.device().release()
                                            : none();
}

static PyObject *interrupt(PyObject *self, PyObject *) {
  return PyBool_FromLong(streamOf(self).interrupt());
}

static PyObject *reset(PyObject *self, PyObject *) {
  Stream *stream = openedStream(self);
  if (!stream || !stream->reset())
    return nullptr;
  return none();
}

static PyObject *seed(PyObject *self, PyObject *args) {
  unsigned long long key;
  Stream *stream = openedStream(self);
  if (!stream || !PyArg_ParseTuple(args, "K", &key) || !stream->seed(key))
    return nullptr;
  return none();
}

static PyObject *getState(PyObject *self, PyObject *) {
  Stream *stream = openedStream(self);
  return stream ? stream->getState().release() : nullptr;
}

static PyObject *setState(PyObject *self, PyObject *arrays) {
  Stream *stream = openedStream(self);
  if (!stream)
    return nullptr;
  SmallArray<rnnexport_tensor> state(stream->statePorts().size());
  if (!viewAll(arrays, stream->statePorts(), state.data()) ||
      !stream->setState(state.data()))
    return nullptr;
  return none();
}

template <bool Stream::*kFlag>
static PyObject *getFlag(PyObject *self, void *) {
  return PyBool_FromLong(streamOf(self).*kFlag);
}

template <bool Stream::*kFlag>
static int setFlag(PyObject *self, PyObject *value, void *) {
  streamOf(self).*kFlag = value == Py_True;
  return 0;
}

static PyObject *useTorch(PyObject *, PyObject *args) {
  PyObject *type, *convert;
  if (!PyArg_ParseTuple(args, "OO", &type, &convert))
    return nullptr;
  if (!toTorch) {
    torchTensorType = Py_NewRef(type);
    toTorch = Py_NewRef(convert);
  }
  return none();
}

PyMODINIT_FUNC PyInit__native() {
  import_array();
  if (pthread_atfork(nullptr, nullptr, Turn::dropOtherThreads) != 0)
    return PyErr_NoMemory();
  static PyMethodDef methods[] = {
      {"_open", openLibrary, METH_VARARGS, nullptr},
      {"_bind", bindMethod, METH_O, nullptr},
      {"_name_methods", nameMethods, METH_O, nullptr},
      {"_run", run, METH_VARARGS, nullptr},
      {"_run_flat", runFlat, METH_VARARGS, nullptr},
      {"_nest", nestOutputs, METH_VARARGS, nullptr},
      {"_run_async", runAsync, METH_VARARGS, nullptr},
      {"_set_device", setDevice, METH_VARARGS, nullptr},
      {"_get_device", getDevice, METH_NOARGS, nullptr},
      {"_interrupt", interrupt, METH_NOARGS, nullptr},
      {"_reset", reset, METH_NOARGS, nullptr},
      {"_seed", seed, METH_VARARGS, nullptr},
      {"_get_state", getState, METH_NOARGS, nullptr},
      {"_set_state", setState, METH_O, nullptr},
      {}};
  static PyGetSetDef properties[] = {
      {"_gives_torch", getFlag<&Stream::givesTorch>,
       setFlag<&Stream::givesTorch>, nullptr, nullptr},
      {"_gives_on_device", getFlag<&Stream::givesOnDevice>,
       setFlag<&Stream::givesOnDevice>, nullptr, nullptr},
      {}};
  static PyType_Slot slots[] = {
      {Py_tp_new, reinterpret_cast<void *>(create)},
      {Py_tp_dealloc, reinterpret_cast<void *>(destroy)},
      {Py_tp_call, reinterpret_cast<void *>(call)},
      {Py_tp_getattro, reinterpret_cast<void *>(getAttribute)},
      {Py_tp_methods, methods},
      {Py_tp_getset, properties},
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
