// The module `rnnexport._runtime._native`, which `_native.pyi` describes.

#define RNNEXPORT_IMPORT_NUMPY
#include "Stream.h"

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
  if (stream->plan.flatten(args, kwargs, inputs))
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
  return stream->run(inputs, returnsTorch ? toTorch : nullptr).release();
}

static PyObject *reset(PyObject *self, PyObject *) {
  Stream *stream = openedStream(self);
  if (!stream)
    return nullptr;
  stream->reset();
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
  static PyMethodDef methods[] = {
      {"_open", openLibrary, METH_VARARGS, nullptr},
      {"_run", run, METH_VARARGS, nullptr},
      {"_reset", reset, METH_NOARGS, nullptr},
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
      {"use_torch", useTorch, METH_VARARGS, nullptr}, {}};
  static PyModuleDef definition = {
      PyModuleDef_HEAD_INIT, "_native", {}, -1, functions, {}, {}, {}, {}};

  Ref module(PyModule_Create(&definition));
  Ref type(module ? PyType_FromSpec(&spec) : nullptr);
  if (!type || PyModule_AddObjectRef(module.get(), "Stream", type.get()) < 0)
    return nullptr;
  return module.release();
}
