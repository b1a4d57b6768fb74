// The CPython and NumPy C APIs, and ownership of their objects.

#ifndef RNNEXPORT_PYTHON_NATIVE_OBJECTS_H
#define RNNEXPORT_PYTHON_NATIVE_OBJECTS_H

#define PY_SSIZE_T_CLEAN
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL rnnexport_numpy_api
#ifndef RNNEXPORT_IMPORT_NUMPY
#define NO_IMPORT_ARRAY
#endif

#include <Python.h>
#include <numpy/arrayobject.h>

#include <array>
#include <memory>

namespace rnnexport::python {

struct Decref {
  void operator()(PyObject *object) const { Py_DECREF(object); }
};

/// An owned reference.
using Ref = std::unique_ptr<PyObject, Decref>;

inline Ref share(PyObject *object) { return Ref(Py_NewRef(object)); }

inline PyArrayObject *asArray(PyObject *object) {
  return reinterpret_cast<PyArrayObject *>(object);
}

/// A zeroed array of fixed length, which for most models needs no allocation.
template <typename T>
class SmallArray {
public:
  explicit SmallArray(size_t size)
      : large(size > kSmall ? new T[size]() : nullptr),
        items(large ? large.get() : small.data()) {}

  T *data() { return items; }
  T &operator[](size_t index) { return items[index]; }

private:
  static constexpr size_t kSmall = 6;
  std::array<T, kSmall> small{};
  std::unique_ptr<T[]> large;
  T *items;
};

} // namespace rnnexport::python

#endif // RNNEXPORT_PYTHON_NATIVE_OBJECTS_H
