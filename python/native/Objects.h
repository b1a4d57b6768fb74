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

#include <memory>

// These macros count references even to what later Pythons hold immortal, whose
// count then drifts until it wraps. `Py_IncRef`, `Py_DecRef` and the functions
// `Py_NewRef` and `Py_XNewRef` do what the running version needs.
#undef Py_NewRef
#undef Py_XNewRef
#undef Py_INCREF
#undef Py_DECREF
#undef Py_XINCREF
#undef Py_XDECREF
#undef Py_RETURN_NONE
#pragma GCC poison Py_INCREF Py_DECREF Py_XINCREF Py_XDECREF Py_RETURN_NONE

namespace rnnexport::python {

struct Decref {
  void operator()(PyObject *object) const { Py_DecRef(object); }
};

/// An owned reference.
using Ref = std::unique_ptr<PyObject, Decref>;

inline Ref share(PyObject *object) { return Ref(Py_NewRef(object)); }

inline PyObject *none() { return Py_NewRef(Py_None); }

inline PyArrayObject *asArray(PyObject *object) {
  return reinterpret_cast<PyArrayObject *>(object);
}

/// A zeroed array of fixed length, which for most models needs no allocation.
template <typename T>
class SmallArray {
public:
  explicit SmallArray(size_t size)
      : size(size),
        items(size > kSmall ? std::allocator<T>().allocate(size) : small) {
    for (size_t i = 0; i < size; ++i)
      new (items + i) T();
  }
  ~SmallArray() {
    std::destroy_n(items, size);
    if (size > kSmall)
      std::allocator<T>().deallocate(items, size);
  }
  SmallArray(const SmallArray &) = delete;
  SmallArray &operator=(const SmallArray &) = delete;

  T *data() { return items; }
  T &operator[](size_t index) { return items[index]; }

private:
  static constexpr size_t kSmall = 6;
  size_t size;
  T *items;
  /// In a union, so that a call pays only for the items that it has.
  union {
    T small[kSmall];
  };
};

} // namespace rnnexport::python

#endif // RNNEXPORT_PYTHON_NATIVE_OBJECTS_H
