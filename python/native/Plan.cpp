#include "Plan.h"

#include "rnnexport/Runtime/ModelDescriptor.h"

#include <algorithm>
#include <cstring>

namespace rnnexport::python {

static_assert(sizeof(npy_intp) == sizeof(int64_t));

static PyArray_Descr *asDescr(const Ref &object) {
  return reinterpret_cast<PyArray_Descr *>(object.get());
}

static bool isDenseArrayOf(PyObject *value, PyArray_Descr *descr) {
  if (!PyArray_CheckExact(value))
    return false;
  PyArray_Descr *actual = PyArray_DESCR(asArray(value));
  return PyArray_CHKFLAGS(asArray(value), NPY_ARRAY_CARRAY_RO) &&
         (actual == descr || PyArray_EquivTypes(actual, descr));
}

/// NumPy's own macro calls a function.
static size_t bytesOf(PyArrayObject *array) {
  size_t bytes = PyArray_ITEMSIZE(array);
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis)
    bytes *= PyArray_DIM(array, axis);
  return bytes;
}

bool hasKnownShape(const rnnexport_tensor &tensor) {
  return std::all_of(tensor.shape, tensor.shape + tensor.rank,
                     [](int64_t size) { return size >= 0; });
}

bool Port::view(PyObject *value, rnnexport_tensor &tensor) const {
  PyArrayObject *array = asArray(value);
  if (!isDenseArrayOf(value, asDescr(descr)) ||
      (isMutated && !PyArray_ISWRITEABLE(array)))
    return false;
  tensor.data = PyArray_DATA(array);
  tensor.capacity = bytesOf(array);
  tensor.dtype = dtype;
  // The model refuses a higher rank before it reads any size.
  tensor.rank = PyArray_NDIM(array);
  for (int axis = 0; axis < std::min(tensor.rank, RNNEXPORT_MAX_RANK); ++axis)
    tensor.shape[axis] = PyArray_DIM(array, axis);
  return true;
}

Ref Port::allocate(const rnnexport_tensor &tensor) const {
  Py_IncRef(descr.get());
  return Ref(PyArray_NewFromDescr(&PyArray_Type, asDescr(descr), tensor.rank,
                                  tensor.shape, nullptr, nullptr, 0, nullptr));
}

Ref Port::allocateFor(rnnexport_tensor &output) const {
  Ref array = allocate(output);
  if (array) {
    output.data = PyArray_DATA(asArray(array.get()));
    output.capacity = bytesOf(asArray(array.get()));
  }
  return array;
}

static bool readItem(PyObject *encoded, Port &port) {
  PyObject *descr, *sizes;
  const char *name;
  int isMutated;
  if (!PyArg_ParseTuple(encoded, "O!spO!", &PyArrayDescr_Type, &descr, &name,
                        &isMutated, &PyTuple_Type, &sizes))
    return false;
  const auto *type =
      std::find_if(std::begin(model_runtime::abi::kElementTypes),
                   std::end(model_runtime::abi::kElementTypes),
                   [&](const model_runtime::abi::ElementType &known) {
                     return !strcmp(known.name, name);
                   });
  port = {share(descr),
          int32_t(type - model_runtime::abi::kElementTypes),
          isMutated != 0,
          {}};
  port.declared.dtype = port.dtype;
  port.declared.rank =
      int32_t(std::min<Py_ssize_t>(PyTuple_Size(sizes), RNNEXPORT_MAX_RANK));
  for (int axis = 0; axis < port.declared.rank; ++axis)
    port.declared.shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(sizes, axis));
  return !PyErr_Occurred();
}

static bool readItem(PyObject *encoded, Node &node);
static bool readItem(PyObject *encoded, Parameter &parameter);

template <typename T>
static bool readItems(PyObject *tuple, std::vector<T> &items) {
  Py_ssize_t count = PyTuple_Size(tuple);
  if (count < 0)
    return false;
  items.resize(count);
  for (Py_ssize_t i = 0; i < count; ++i)
    if (!readItem(PyTuple_GetItem(tuple, i), items[i]))
      return false;
  return true;
}

static bool readItem(PyObject *encoded, Node &node) {
  int kind;
  Py_ssize_t index;
  PyObject *value, *items;
  if (!PyArg_ParseTuple(encoded, "inOO", &kind, &index, &value, &items))
    return false;
  node = {Node::Kind(kind), size_t(index), share(value), {}};
  return readItems(items, node.items);
}

static bool readItem(PyObject *encoded, Parameter &parameter) {
  PyObject *name, *node, *fallback = nullptr;
  int byPosition, byKeyword;
  if (!PyArg_ParseTuple(encoded, "UppO|O", &name, &byPosition, &byKeyword,
                        &node, &fallback))
    return false;
  parameter = {share(name),
               byPosition != 0,
               byKeyword != 0,
               Ref(Py_XNewRef(fallback)),
               {}};
  return readItem(node, parameter.node);
}

bool Plan::read(PyObject *encoded) {
  PyObject *parts[5];
  bool isRead = PyArg_ParseTuple(encoded, "OOOOO", &parts[0], &parts[1],
                                 &parts[2], &parts[3], &parts[4]) &&
                readItems(parts[0], inputs) && readItems(parts[1], outputs) &&
                readItems(parts[2], state) && readItems(parts[3], parameters) &&
                readItem(parts[4], result);
  hasFixedOutputs =
      std::all_of(outputs.begin(), outputs.end(), [](const Port &port) {
        return hasKnownShape(port.declared);
      });
  return isRead;
}

bool Plan::flattenTensor(size_t index, PyObject *value, Inputs &flat) const {
  Ref &owner = flat.owners[index];
  if (reinterpret_cast<PyObject *>(Py_TYPE(value)) != torchTensorType) {
    owner = share(value);
  } else if (!inputs[index].isMutated) {
    static PyObject *const toNumPy = PyUnicode_InternFromString("numpy");
    owner.reset(PyObject_CallMethodObjArgs(value, toNumPy, nullptr));
    flat.hasTorch = true;
  }
  return owner && inputs[index].view(owner.get(), flat.tensors[index]);
}

bool Plan::flattenScalar(size_t index, PyObject *value, Inputs &flat) const {
  int32_t dtype = inputs[index].dtype;
  int64_t &bits = flat.scalars[index];
  flat.tensors[index] = {&bits, sizeof(bits), dtype, 0, {}};
  if (dtype == RNNEXPORT_BOOL && PyBool_Check(value)) {
    bits = value == Py_True;
    return true;
  }
  if (dtype == RNNEXPORT_FLOAT64 && PyFloat_CheckExact(value)) {
    double number = PyFloat_AsDouble(value);
    std::memcpy(&bits, &number, sizeof(bits));
    return true;
  }
  if (dtype != RNNEXPORT_INT64 || !PyLong_CheckExact(value))
    return false;
  int overflow;
  bits = PyLong_AsLongLongAndOverflow(value, &overflow);
  return !overflow;
}

static bool isSameArray(PyObject *value, PyArrayObject *fixed) {
  return isDenseArrayOf(value, PyArray_DESCR(fixed)) &&
         PyArray_SAMESHAPE(asArray(value), fixed) &&
         !std::memcmp(PyArray_DATA(asArray(value)), PyArray_DATA(fixed),
                      PyArray_NBYTES(fixed));
}

bool Plan::flatten(const Node &node, PyObject *value, Inputs &flat) const {
  auto count = Py_ssize_t(node.items.size());
  switch (node.kind) {
  case Node::Tensor:
    return flattenTensor(node.index, value, flat);
  case Node::Scalar:
    return flattenScalar(node.index, value, flat);
  case Node::Constant:
    return Py_TYPE(value) == Py_TYPE(node.value.get()) &&
           PyObject_RichCompareBool(value, node.value.get(), Py_EQ) == 1;
  case Node::FixedArray:
    return isSameArray(value, asArray(node.value.get()));
  case Node::Tuple:
  case Node::List:
    if (PyTuple_CheckExact(value) || PyTuple_Check(value)) {
      bool fits = Py_SIZE(value) == count;
      for (Py_ssize_t i = 0; fits && i < count; ++i)
        fits = flatten(node.items[i], PyTuple_GetItem(value, i), flat);
      return fits;
    }
    if (!PyList_Check(value))
      return false;
    // Another thread may change a list whenever torch lets go of the GIL.
    for (Py_ssize_t i = 0; Py_SIZE(value) == count; ++i) {
      if (i == count)
        return true;
      Ref item = share(PyList_GetItem(value, i));
      if (!flatten(node.items[i], item.get(), flat))
        return false;
    }
    return false;
  case Node::Dict:
    if (!PyDict_CheckExact(value) || PyDict_Size(value) != count)
      return false;
    for (Py_ssize_t i = 0; i < count; ++i) {
      PyObject *key = PyTuple_GetItem(node.value.get(), i);
      Ref item(Py_XNewRef(PyDict_GetItem(value, key)));
      if (!item || !flatten(node.items[i], item.get(), flat))
        return false;
    }
    return true;
  }
  return false;
}

bool Plan::flatten(PyObject *args, PyObject *kwargs, Inputs &flat) const {
  Py_ssize_t position = 0, keywords = 0, count = Py_SIZE(args);
  for (const Parameter &parameter : parameters) {
    PyObject *value = nullptr;
    if (parameter.byPosition && position < count)
      value = PyTuple_GetItem(args, position++);
    else if (parameter.byKeyword && kwargs &&
             (value = PyDict_GetItem(kwargs, parameter.name.get())))
      ++keywords;
    else
      value = parameter.fallback.get();
    if (!value || !flatten(parameter.node, value, flat)) {
      PyErr_Clear();
      return false;
    }
  }
  return position == count && keywords == (kwargs ? PyDict_Size(kwargs) : 0);
}

static Ref zipIntoDict(PyObject *keys, PyObject *values) {
  Ref dict(PyDict_New());
  for (Py_ssize_t i = 0; dict && i < Py_SIZE(keys); ++i)
    if (PyDict_SetItem(dict.get(), PyTuple_GetItem(keys, i),
                       PyTuple_GetItem(values, i)) < 0)
      return nullptr;
  return dict;
}

static Ref wrapped(Ref array, PyObject *wrap) {
  return array && wrap
             ? Ref(PyObject_CallFunctionObjArgs(wrap, array.get(), nullptr))
             : std::move(array);
}

Ref Plan::nest(const Node &node, Ref *arrays, PyObject *wrap) const {
  PyObject *value = node.value.get();
  if (node.kind == Node::Tensor)
    return wrapped(share(arrays[node.index].get()), wrap);
  if (node.kind == Node::FixedArray)
    return wrapped(Ref(PyArray_NewCopy(asArray(value), NPY_CORDER)), wrap);
  if (node.kind == Node::Constant)
    return share(value);
  if (node.kind == Node::Scalar) {
    PyArrayObject *array = asArray(arrays[node.index].get());
    return Ref(PyArray_GETITEM(array, PyArray_BYTES(array)));
  }

  Ref items(PyTuple_New(Py_ssize_t(node.items.size())));
  for (size_t i = 0; items && i < node.items.size(); ++i) {
    Ref item = nest(node.items[i], arrays, wrap);
    if (!item)
      return nullptr;
    PyTuple_SetItem(items.get(), i, item.release());
  }
  if (!items)
    return nullptr;
  if (node.kind == Node::List)
    return Ref(PySequence_List(items.get()));
  if (node.kind == Node::Dict)
    return zipIntoDict(value, items.get());
  return value == Py_None ? std::move(items)
                          : Ref(PyObject_CallObject(value, items.get()));
}

} // namespace rnnexport::python
