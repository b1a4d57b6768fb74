// The tables through which the compiler describes a model to its runtime.

#ifndef RNNEXPORT_RUNTIME_MODELDESCRIPTOR_H
#define RNNEXPORT_RUNTIME_MODELDESCRIPTOR_H

#include "rnnexport/Runtime/CInterface.h"
#include "rnnexport/Runtime/ModelAbi.h"

namespace model_runtime::abi {

static_assert(kMaxRank == RNNEXPORT_MAX_RANK);

struct ElementType {
  const char *name;
  int64_t bytes;
  /// Generated code takes a complex number for two real ones, on a last axis.
  int64_t parts = 1;

  constexpr int64_t partBytes() const { return bytes / parts; }
};

/// Indexed by `rnnexport_dtype`.
inline constexpr ElementType kElementTypes[] = {
    {"unset", 1},   {"bool", 1},    {"int8", 1},         {"int16", 2},
    {"int32", 4},   {"int64", 8},   {"uint8", 1},        {"uint16", 2},
    {"uint32", 4},  {"uint64", 8},  {"float16", 2},      {"bfloat16", 2},
    {"float32", 4}, {"float64", 8}, {"complex64", 8, 2}, {"complex128", 16, 2}};

/// A size that is not fixed.
constexpr int64_t kDynamic = -1;
/// The `partner` of a port that has none.
constexpr int64_t kNoPartner = -1;

/// The `generator` of a model that draws no random numbers.
constexpr int64_t kNoGenerator = -1;

/// The `timeAxis` of a port that has none, and a link that a method lacks.
constexpr int64_t kNone = -1;

/// What a stream needs to keep track of one argument or result.
constexpr int64_t kBytesPerPort = 384;

/// A stream notes which lines of a patched tensor have changed.
constexpr int64_t kLineBytes = 64;
/// The size of those notes: a bit for each line, and one for each word of them.
constexpr int64_t marksBytes(int64_t tensorBytes) {
  int64_t words = tensorBytes / (64 * kLineBytes) + 1;
  return (words + words / 64 + 1) * 8;
}

// The compiler lays these out as pointers followed by 64-bit integers.

/// An argument or result of a lifted entry function.
struct Port {
  const char *name;
  /// A state argument's first value, whose shape is `initialShape`.
  const void *initial;
  int64_t dtype;
  int64_t rank;
  /// A result that updates this argument, or the argument that this updates.
  int64_t partner;
  /// The method that has this result.
  int64_t method;
  /// Its size, if that is fixed, or `kDynamic`.
  int64_t bytes;
  /// Whether the result is its partner with some parts overwritten. For an
  /// argument, whether any of its updates is.
  int64_t isPatched;
  /// The bytes that come with a stream for this port's value, its next value,
  /// and its marks. They are multiples of the alignment.
  int64_t currentRoom, pendingRoom, marksRoom;
  /// In a method that takes chunks, the fields of the tensor's `TimeInfo`.
  int64_t timeAxis, steps, spare;
  /// Whether this state counts the steps that a recording has taken.
  int64_t isPosition;
  int64_t shape[kMaxRank];
  int64_t initialShape[kMaxRank];
};

/// An entry's code, and its share of the descriptor's arguments and results.
struct Method {
  decltype(&rnnexport_model_run) run;
  decltype(&rnnexport_model_shapes) shapes;
  int64_t firstInput, inputEnd;
  int64_t firstUpdate, firstOutput, outputEnd;
  /// For one that takes chunks, the methods and the state that its `StreamInfo`
  /// names, and that one's numbers.
  int64_t flush = kNone, oneFrame = kNone, position = kNone;
  int64_t frame = 1, settled = 0;
  /// For one that is the `oneFrame` of another, the steps that it takes.
  int64_t fixedSteps = 0;

  int64_t inputCount() const { return inputEnd - firstInput; }
  int64_t outputCount() const { return outputEnd - firstOutput; }
};

struct Descriptor {
  /// The state, then the inputs of each method.
  const Port *arguments;
  /// For each method, its updates and then its outputs.
  const Port *results;
  const Method *methods;
  const char *signature;
  int64_t stateCount;
  int64_t argumentCount;
  int64_t resultCount;
  /// N for code that needs x86-64-vN, and otherwise 1.
  int64_t instructionLevel;
  /// Whether the code also needs VNNI at that level, or Arm's dot product.
  int64_t needsDot;
  /// A new stream's thread limit.
  int64_t threads;
  /// The size of the arena, and each thread's share of the second one.
  int64_t arenaBytes, threadBytes;
  /// Whether the arenas and the ports' rooms are all that a call needs.
  int64_t isBounded;
  /// The state tensor that holds the key and the counter of the random numbers.
  int64_t generator;
};

/// What a model for a GPU has as well.
struct DeviceDescriptor {
  const char *ptx;
  /// The name of each kernel.
  const char *const *kernels;
  /// The message of each check that kernels make.
  const char *const *messages;
  const void *weights;
  int64_t kernelCount;
  int64_t messageCount;
  int64_t weightBytes;
  /// NN for sm_NN.
  int64_t computeCapability;
  /// The oldest driver that reads the PTX, as `cuDriverGetVersion` counts.
  int64_t driverVersion;
};

} // namespace model_runtime::abi

extern "C" const model_runtime::abi::Descriptor rnnexport_model_descriptor;
extern "C" const model_runtime::abi::DeviceDescriptor rnnexport_model_device;

#endif // RNNEXPORT_RUNTIME_MODELDESCRIPTOR_H
