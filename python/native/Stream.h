// One stream of a loaded library, safe to use from several Python threads.

#ifndef RNNEXPORT_PYTHON_NATIVE_STREAM_H
#define RNNEXPORT_PYTHON_NATIVE_STREAM_H

#include "Plan.h"
#include "Turn.h"

#include <string>

namespace rnnexport::python {

/// Raises the class of that name from `rnnexport._errors`.
void raise(const char *error, const char *message);

/// The Python functions that give a call on a device its results.
struct DeviceResults {
  /// Takes an output's position and shape. Gives a new tensor, its address and
  /// its size in bytes, or None for an output that belongs on the host.
  PyObject *allocate;
  /// Takes those two and an address, and gives a copy of what is there.
  PyObject *copy;
  PyObject *wrap;
};

/// One of a library's entries.
struct Method {
  /// One of its functions. Those of a flush take no array of inputs.
  template <typename... Rest>
  struct Function {
    rnnexport_status operator()(MODELNAME_stream *stream,
                                const rnnexport_tensor *inputs,
                                Rest... rest) const {
      return plain ? plain(stream, inputs, rest...) : flush(stream, rest...);
    }

    rnnexport_status (*plain)(MODELNAME_stream *, const rnnexport_tensor *,
                              Rest...) = nullptr;
    rnnexport_status (*flush)(MODELNAME_stream *, Rest...) = nullptr;
  };

  /// What the names of its functions start with.
  std::string prefix;
  bool isFlush = false;
  Plan plan;
  Function<rnnexport_tensor *> outputShapes, run;
  Function<rnnexport_tensor *, void *> runAsync;
  /// Whether the last call had device tensors, so that the next is likely to.
  bool expectsDeviceTensors = false;
};

/// Each function that can fail raises, and returns false or null.
class Stream {
public:
  ~Stream();

  /// Loads the library at `path`, whose symbols start with `name`. A thread
  /// limit of 0 keeps the library's own. `methods` has been filled in.
  bool open(const char *path, const char *name, int threads);
  bool isOpen() const { return shared.handle; }

  /// Runs the model, and nests its outputs.
  Ref run(const Method &method, Inputs &inputs, PyObject *wrap);
  /// Gives them as a tuple of arrays instead.
  Ref runFlat(const Method &method, Inputs &inputs);
  bool reset();
  bool seed(uint64_t key);
  /// A list of copies.
  Ref getState();
  bool setState(rnnexport_tensor *state);
  /// Makes the calls that are running or waiting raise, if there are any.
  bool interrupt() { return Turn::interrupt(shared); }

  // Only for a library that `isCuda`.
  Ref runAsync(const Method &method, Inputs &inputs, void *cudaStream,
               const DeviceResults &results);
  bool setDevice(int device);
  /// The number, or None.
  Ref device();

  bool isCuda() const { return api.setDevice; }

  const std::vector<Port> &statePorts() const {
    return methods.front().plan.state;
  }

  std::vector<Method> methods;
  /// The one that a call of the model itself runs, or null.
  Method *mainMethod = nullptr;
  /// Whether the last call with inputs gave torch's tensors, and whether it
  /// gave them on a device. One with no inputs follows it.
  bool givesTorch = false, givesOnDevice = false;

private:
  enum class Access { Reads, Changes };

  bool enter(Turn &turn, Access access);
  bool replaceHandle(Turn &turn, bool isPaused);
  bool check(rnnexport_status status, Turn &turn) {
    return status == RNNEXPORT_OK || raiseFailure(status, turn);
  }
  bool raiseFailure(rnnexport_status status, Turn &turn);
  bool findShapes(const Method &method, Turn &turn, Inputs &inputs,
                  rnnexport_tensor *outputs);
  // These three also fail without raising, if the call has to begin again.
  template <typename Function, typename... Arguments>
  bool watch(Turn &turn, int restarts, Function function,
             Arguments... arguments);
  template <typename Finish>
  Ref tryToRun(const Method &method, Inputs &inputs, int restarts,
               Finish finish);
  Ref tryToRunAsync(const Method &method, Inputs &inputs, void *cudaStream,
                    const DeviceResults &results, int restarts);

  struct {
    decltype(&MODELNAME_abi_version) abiVersion;
    decltype(&MODELNAME_create) create;
    decltype(&MODELNAME_clone) clone;
    decltype(&MODELNAME_error) error;
    decltype(&MODELNAME_set_threads) setThreads;
    /// Null in a library from release 0.1.
    decltype(&MODELNAME_set_stop_check) setStopCheck;
    decltype(&MODELNAME_reset) reset;
    /// Null in a library from release 0.1.
    decltype(&MODELNAME_seed) seed;
    decltype(&MODELNAME_get_state) getState;
    decltype(&MODELNAME_set_state) setState;
    decltype(&MODELNAME_set_device) setDevice;
    decltype(&MODELNAME_device) device;
  } api = {};
  void *library = nullptr;
  SharedStream shared;
};

} // namespace rnnexport::python

#endif // RNNEXPORT_PYTHON_NATIVE_STREAM_H
