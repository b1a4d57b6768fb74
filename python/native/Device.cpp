// Memory, copies and events on a CUDA device, through the runtime's binding of
// the driver. They are not functions of a model's library, because an array may
// outlive its model, and a library may have been saved by an earlier release.

#include "Device.h"

#include "Turn.h"
#include "cuda/DriverApi.h"
#include "platform/System.h"

namespace rnnexport::python {

using namespace model_runtime::cuda;
using model_runtime::Message;
using model_runtime::platform::processId;

namespace {
struct DeviceObject {
  PyObject head;
  Ordinal ordinal;
  int process;
  ContextHandle context;
};
} // namespace

/// Both are set with the first device, under the GIL. The error is kept because
/// finalizers raise it when Python can no longer import.
static Functions driver;
static PyObject *deviceError;

static DeviceObject &deviceOf(PyObject *self) {
  return *reinterpret_cast<DeviceObject *>(self);
}

static bool loadDriver() {
  if (deviceError)
    return true;
  Ref errors(PyImport_ImportModule("rnnexport._errors"));
  Ref type(errors ? PyObject_GetAttrString(errors.get(), "DeviceError")
                  : nullptr);
  if (!type)
    return false;
  // Importing may have let another thread in.
  if (deviceError)
    return true;
  Message failure = {};
  if (!driver.load(failure)) {
    PyErr_Format(type.get(), "%s", failure.text());
    return false;
  }
  deviceError = type.release();
  return true;
}

static bool check(Ordinal ordinal, Result result, const char *action) {
  if (result == kSuccess)
    return true;
  Message reason = {};
  PyErr_Format(deviceError, "cannot %s on CUDA device %d: %s", action, ordinal,
               driver.explain(result, reason).text());
  return false;
}

static bool checkProcess(const DeviceObject &device) {
  if (device.process == processId())
    return true;
  PyErr_SetString(deviceError,
                  "a forked process cannot use its parent's device memory");
  return false;
}

/// Calls the driver in the device's context. Any call may wait for the device,
/// so none holds the GIL.
template <typename Work>
static bool perform(PyObject *self, const char *action, Work work) {
  const DeviceObject &device = deviceOf(self);
  if (!checkProcess(device))
    return false;
  Result result = withoutGil([&] {
    Result outcome = driver.cuCtxPushCurrent(device.context);
    if (outcome != kSuccess)
      return outcome;
    outcome = work();
    ContextHandle unused;
    driver.cuCtxPopCurrent(&unused);
    return outcome;
  });
  return check(device.ordinal, result, action);
}

static PyObject *noneIf(bool succeeded) { return succeeded ? none() : nullptr; }

/// An "O&" converter for a handle or an address on the host.
template <typename Pointer>
static int toPointer(PyObject *number, void *pointer) {
  void *value = PyLong_AsVoidPtr(number);
  *static_cast<Pointer *>(pointer) = static_cast<Pointer>(value);
  return value || !PyErr_Occurred();
}

static PyObject *openDevice(PyTypeObject *type, PyObject *args, PyObject *) {
  Ordinal ordinal;
  if (!PyArg_ParseTuple(args, "i", &ordinal) || !loadDriver())
    return nullptr;
  Ref self(PyType_GenericAlloc(type, 0));
  if (!self)
    return nullptr;
  DeviceObject &device = deviceOf(self.get());
  device.ordinal = ordinal;
  device.process = processId();
  Result result = withoutGil([&] {
    DeviceHandle handle;
    Result found = driver.cuDeviceGet(&handle, ordinal);
    return found == kSuccess
               ? driver.cuDevicePrimaryCtxRetain(&device.context, handle)
               : found;
  });
  return check(ordinal, result, "open the context") ? self.release() : nullptr;
}

static PyObject *getNumber(PyObject *self, void *) {
  return PyLong_FromLong(deviceOf(self).ordinal);
}

static PyObject *checkNotForked(PyObject *self, PyObject *) {
  return noneIf(checkProcess(deviceOf(self)));
}

static PyObject *synchronize(PyObject *self, PyObject *) {
  return noneIf(perform(self, "finish the work", driver.cuCtxSynchronize));
}

static PyObject *allocateMemory(PyObject *self, PyObject *size) {
  size_t bytes = PyLong_AsSize_t(size);
  Address address = 0;
  Result result = kSuccess;
  if (PyErr_Occurred() || !perform(self, "allocate memory", [&] {
        result = driver.cuMemAlloc(&address, bytes);
        return result == kOutOfMemory ? kSuccess : result;
      }))
    return nullptr;
  return result == kSuccess ? PyLong_FromUnsignedLongLong(address) : none();
}

static PyObject *freeMemory(PyObject *self, PyObject *number) {
  Address address = PyLong_AsUnsignedLongLong(number);
  return noneIf(!PyErr_Occurred() && perform(self, "free memory", [&] {
    return driver.cuMemFree(address);
  }));
}

/// `queue` takes the destination, the source, the size and the stream.
template <typename Queue>
static PyObject *copyAndWait(PyObject *self, PyObject *args, Queue queue) {
  Address to, from;
  Py_ssize_t bytes;
  StreamHandle stream;
  if (!PyArg_ParseTuple(args, "KKnO&", &to, &from, &bytes,
                        toPointer<StreamHandle>, &stream))
    return nullptr;
  return noneIf(bytes <= 0 || perform(self, "copy memory", [&] {
                  Result result = queue(to, from, bytes, stream);
                  return result == kSuccess ? driver.cuStreamSynchronize(stream)
                                            : result;
                }));
}

static PyObject *upload(PyObject *self, PyObject *args) {
  return copyAndWait(self, args, [](Address to, Address from, auto... rest) {
    return driver.cuMemcpyHtoDAsync(to, reinterpret_cast<void *>(from),
                                    rest...);
  });
}

static PyObject *download(PyObject *self, PyObject *args) {
  return copyAndWait(self, args, [](Address to, auto... rest) {
    return driver.cuMemcpyDtoHAsync(reinterpret_cast<void *>(to), rest...);
  });
}

static PyObject *copyOnDevice(PyObject *self, PyObject *args) {
  return copyAndWait(self, args, driver.cuMemcpyDtoDAsync);
}

static PyObject *recordEvent(PyObject *self, PyObject *handle) {
  StreamHandle stream;
  EventHandle event = nullptr;
  if (!toPointer<StreamHandle>(handle, &stream) ||
      !perform(self, "record an event", [&] {
        Result result = driver.cuEventCreate(&event, kUntimedEvent);
        if (result == kSuccess &&
            (result = driver.cuEventRecord(event, stream)) != kSuccess)
          driver.cuEventDestroy(event);
        return result;
      }))
    return nullptr;
  return PyLong_FromVoidPtr(event);
}

template <typename Work>
static bool withEvent(PyObject *self, PyObject *handle, const char *action,
                      Work work) {
  EventHandle event;
  return toPointer<EventHandle>(handle, &event) &&
         perform(self, action, [&] { return work(event); });
}

static PyObject *destroyEvent(PyObject *self, PyObject *handle) {
  return noneIf(
      withEvent(self, handle, "destroy an event", driver.cuEventDestroy));
}

static PyObject *waitForEvent(PyObject *self, PyObject *handle) {
  return noneIf(
      withEvent(self, handle, "wait for an event", driver.cuEventSynchronize));
}

static PyObject *isEventDone(PyObject *self, PyObject *handle) {
  Result result = kSuccess;
  if (!withEvent(self, handle, "query an event", [&](EventHandle event) {
        result = driver.cuEventQuery(event);
        return result == kNotReady ? kSuccess : result;
      }))
    return nullptr;
  return PyBool_FromLong(result == kSuccess);
}

static PyObject *orderAfterEvent(PyObject *self, PyObject *args) {
  StreamHandle stream;
  EventHandle event;
  if (!PyArg_ParseTuple(args, "O&O&", toPointer<StreamHandle>, &stream,
                        toPointer<EventHandle>, &event))
    return nullptr;
  return noneIf(perform(self, "make a stream wait", [&] {
    return driver.cuStreamWaitEvent(stream, event, 0);
  }));
}

Ref makeDeviceType() {
  static PyMethodDef methods[] = {
      {"check_not_forked", checkNotForked, METH_NOARGS, nullptr},
      {"synchronize", synchronize, METH_NOARGS, nullptr},
      {"allocate", allocateMemory, METH_O, nullptr},
      {"free", freeMemory, METH_O, nullptr},
      {"upload", upload, METH_VARARGS, nullptr},
      {"download", download, METH_VARARGS, nullptr},
      {"copy", copyOnDevice, METH_VARARGS, nullptr},
      {"record_event", recordEvent, METH_O, nullptr},
      {"destroy_event", destroyEvent, METH_O, nullptr},
      {"wait_for_event", waitForEvent, METH_O, nullptr},
      {"is_event_done", isEventDone, METH_O, nullptr},
      {"order_after_event", orderAfterEvent, METH_VARARGS, nullptr},
      {}};
  static PyGetSetDef properties[] = {
      {"number", getNumber, nullptr, nullptr, nullptr}, {}};
  static PyType_Slot slots[] = {
      {Py_tp_new, reinterpret_cast<void *>(openDevice)},
      {Py_tp_methods, methods},
      {Py_tp_getset, properties},
      {}};
  static PyType_Spec spec = {"rnnexport._runtime._native.Device",
                             sizeof(DeviceObject), 0, Py_TPFLAGS_DEFAULT,
                             slots};
  return Ref(PyType_FromSpec(&spec));
}

} // namespace rnnexport::python
