// Samples the number of the op that a model under profile is in.

#ifndef RNNEXPORT_PYTHON_NATIVE_SAMPLER_H
#define RNNEXPORT_PYTHON_NATIVE_SAMPLER_H

#include "Objects.h"

namespace rnnexport::python {

/// `sample(address, tallies, work)` returns `work()`. Meanwhile a timer
/// interrupts this thread about each 0.2 ms, reads the int64 at the address,
/// and adds one to that entry of `tallies`, a buffer of int64.
PyObject *sample(PyObject *module, PyObject *args);

} // namespace rnnexport::python

#endif // RNNEXPORT_PYTHON_NATIVE_SAMPLER_H
