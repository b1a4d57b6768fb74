// The type `Device`, which `_native.pyi` describes.

#ifndef RNNEXPORT_PYTHON_NATIVE_DEVICE_H
#define RNNEXPORT_PYTHON_NATIVE_DEVICE_H

#include "Objects.h"

namespace rnnexport::python {

Ref makeDeviceType();

} // namespace rnnexport::python

#endif // RNNEXPORT_PYTHON_NATIVE_DEVICE_H
