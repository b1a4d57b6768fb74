#include "DLPack.h"

#include <cstdint>
#include <type_traits>

namespace rnnexport::python {

namespace {

// The layouts of DLPack 1.0.

struct Tensor {
  void *data;
  int32_t deviceType;
  int32_t device;
  int32_t rank;
  uint8_t typeCode;
  uint8_t bits;
  uint16_t lanes;
  int64_t *shape;
  /// In elements. Null stands for row-major order.
  int64_t *strides;
  uint64_t byteOffset;
};

struct Legacy {
  static constexpr const char *kName = "dltensor", *kUsed = "used_dltensor";

  Tensor tensor;
  void *context;
  void (*deleter)(Legacy *);
};

struct Versioned {
  static constexpr const char *kName = "dltensor_versioned",
                              *kUsed = "used_dltensor_versioned";

  uint32_t major;
  uint32_t minor;
  void *context;
  void (*deleter)(Versioned *);
  uint64_t flags;
  Tensor tensor;
};

constexpr uint32_t kMajorVersion = 1;
constexpr int kMostAxes = 8;
constexpr const char *kOwnerName = "rnnexport.dlpack_owner";

template <typename Managed>
struct Export : Managed {
  int64_t shape[kMostAxes];
  int64_t strides[kMostAxes];
};

} // namespace

/// Deletes the tensor of a capsule that still has that name.
template <typename Managed>
static void deleteIfNamed(PyObject *capsule, const char *name) {
  if (!PyCapsule_IsValid(capsule, name))
    return;
  // A deleter may run Python code, while an exception is on its way.
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  auto *managed = static_cast<Managed *>(PyCapsule_GetPointer(capsule, name));
  if (managed->deleter)
    managed->deleter(managed);
  PyErr_Restore(type, value, traceback);
}

template <typename Managed>
static PyObject *take(PyObject *capsule) {
  auto *managed =
      static_cast<Managed *>(PyCapsule_GetPointer(capsule, Managed::kName));
  Ref owner(PyCapsule_New(managed, kOwnerName, [](PyObject *self) {
    deleteIfNamed<Managed>(self, kOwnerName);
  }));
  if (!owner)
    return nullptr;
  PyCapsule_SetName(capsule, Managed::kUsed);

  unsigned long long flags = 0;
  if constexpr (std::is_same_v<Managed, Versioned>) {
    if (managed->major != kMajorVersion)
      return PyErr_Format(PyExc_BufferError,
                          "its DLPack version is %u, expected %u",
                          managed->major, kMajorVersion);
    flags = managed->flags;
  }
  const Tensor &tensor = managed->tensor;
  if (tensor.rank < 0 || (tensor.rank > 0 && !tensor.shape))
    return PyErr_Format(PyExc_BufferError, "its capsule has no shape");
  return Py_BuildValue(
      "NN(ii)(iii)NNK", owner.release(),
      PyLong_FromSize_t(uintptr_t(tensor.data) + tensor.byteOffset),
      tensor.deviceType, tensor.device, tensor.typeCode, tensor.bits,
      tensor.lanes, PyArray_IntTupleFromIntp(tensor.rank, tensor.shape),
      tensor.strides ? PyArray_IntTupleFromIntp(tensor.rank, tensor.strides)
                     : none(),
      flags);
}

PyObject *takeCapsule(PyObject *, PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, Versioned::kName))
    return take<Versioned>(capsule);
  if (PyCapsule_IsValid(capsule, Legacy::kName))
    return take<Legacy>(capsule);
  return PyErr_Format(PyExc_BufferError, "it gave no unused DLPack capsule");
}

/// A consumer may call this on any thread, even after Python has gone.
template <typename Managed>
static void deleteExport(Managed *managed) {
  if (Py_IsInitialized()) {
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_DecRef(static_cast<PyObject *>(managed->context));
    PyGILState_Release(gil);
  }
  delete static_cast<Export<Managed> *>(managed);
}

template <typename Managed>
static PyObject *make(PyObject *owner, Tensor tensor, PyObject *shape,
                      uint64_t flags) {
  auto made = std::make_unique<Export<Managed>>();
  tensor.rank = PyArray_IntpFromSequence(shape, made->shape, kMostAxes);
  if (tensor.rank < 0)
    return nullptr;
  if (tensor.rank > kMostAxes)
    return PyErr_Format(PyExc_BufferError, "the tensor has too many axes");
  int64_t stride = 1;
  for (int axis = tensor.rank - 1; axis >= 0; --axis) {
    made->strides[axis] = stride;
    stride *= made->shape[axis];
  }
  tensor.shape = made->shape;
  tensor.strides = made->strides;
  made->tensor = tensor;
  made->deleter = deleteExport<Managed>;
  if constexpr (std::is_same_v<Managed, Versioned>) {
    made->major = kMajorVersion;
    made->flags = flags;
  }
  PyObject *capsule = PyCapsule_New(
      static_cast<Managed *>(made.get()), Managed::kName,
      [](PyObject *self) { deleteIfNamed<Managed>(self, Managed::kName); });
  if (capsule)
    made.release()->context = Py_NewRef(owner);
  return capsule;
}

PyObject *makeCapsule(PyObject *, PyObject *args) {
  PyObject *owner, *shape;
  unsigned long long address, flags;
  int isVersioned;
  Tensor tensor = {};
  if (!PyArg_ParseTuple(args, "OK(ii)(bbH)O!Kp", &owner, &address,
                        &tensor.deviceType, &tensor.device, &tensor.typeCode,
                        &tensor.bits, &tensor.lanes, &PyTuple_Type, &shape,
                        &flags, &isVersioned))
    return nullptr;
  tensor.data = reinterpret_cast<void *>(address);
  return isVersioned ? make<Versioned>(owner, tensor, shape, flags)
                     : make<Legacy>(owner, tensor, shape, flags);
}

} // namespace rnnexport::python
