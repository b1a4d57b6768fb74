// DLPack's capsules, in both forms. `_native.pyi` describes these functions.

#ifndef RNNEXPORT_PYTHON_NATIVE_DLPACK_H
#define RNNEXPORT_PYTHON_NATIVE_DLPACK_H

#include "Objects.h"

namespace rnnexport::python {

PyObject *takeCapsule(PyObject *module, PyObject *capsule);
PyObject *makeCapsule(PyObject *module, PyObject *args);

} // namespace rnnexport::python

#endif // RNNEXPORT_PYTHON_NATIVE_DLPACK_H
