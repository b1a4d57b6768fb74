// The tables through which the compiler describes a model to its runtime.

#ifndef RNNEXPORT_RUNTIME_MODELDESCRIPTOR_H
#define RNNEXPORT_RUNTIME_MODELDESCRIPTOR_H

#include "rnnexport/Runtime/CInterface.h"
#include "rnnexport/Runtime/ModelAbi.h"

namespace model_runtime::abi {

static_assert(kMaxRank == RNNEXPORT_MAX_RANK);

struct ElementType {
  const char *name;
  Size bytes;
  /// Generated code takes a complex number for two real ones, on a last axis.
  Size parts = 1;

  constexpr Size partBytes() const { return bytes / parts; }
};

/// Indexed by `rnnexport_dtype`.
inline constexpr ElementType kElementTypes[] = {
    {"unset", 1},   {"bool", 1},    {"int8", 1},         {"int16", 2},
    {"int32", 4},   {"int64", 8},   {"uint8", 1},        {"uint16", 2},
    {"uint32", 4},  {"uint64", 8},  {"float16", 2},      {"bfloat16", 2},
    {"float32", 4}, {"float64", 8}, {"complex64", 8, 2}, {"complex128", 16, 2}};

/// A size that is not fixed.
constexpr Size kDynamic = -1;
/// The `partner` of a port that has none.
constexpr Size kNoPartner = -1;

/// The `generator` of a model that draws no random numbers.
constexpr Size kNoGenerator = -1;

/// The `timeAxis` of a port that has none, and a link that a method lacks.
constexpr Size kNone = -1;

/// A stream notes which lines of a patched tensor have changed.
constexpr Size kLineBytes = 64;
/// The size of those notes: a bit for each line, and one for each word of them.
constexpr Size marksBytes(Size tensorBytes) {
  Size words = tensorBytes / (64 * kLineBytes) + 1;
  return (words + words / 64 + 1) * 8;
}

// The compiler lays these out as pointers followed by integers as wide.

/// An argument or result of a lifted entry function.
struct Port {
  const char *name;
  /// A state argument's first value, whose shape is `initialShape`.
  const void *initial;
  Size dtype;
  Size rank;
  /// A result that updates this argument, or the argument that this updates.
  Size partner;
  /// The method that has this result.
  Size method;
  /// Its size, if that is fixed, or `kDynamic`.
  Size bytes;
  /// Whether the result is its partner with some parts overwritten. For an
  /// argument, whether any of its updates is.
  Size isPatched;
  /// The bytes that come with a stream for this port's value, its next value,
  /// and its marks. They are multiples of the alignment.
  Size currentRoom, pendingRoom, marksRoom;
  /// In a method that takes chunks, the fields of the tensor's `TimeInfo`.
  Size timeAxis, steps, spare;
  /// Whether this state counts the steps that a recording has taken.
  Size isPosition;
  Size shape[kMaxRank];
  Size initialShape[kMaxRank];
};

/// An entry's code, and its share of the descriptor's arguments and results.
struct Method {
  decltype(&rnnexport_model_run) run;
  decltype(&rnnexport_model_shapes) shapes;
  Size firstInput, inputEnd;
  Size firstUpdate, firstOutput, outputEnd;
  /// For one that takes chunks, the methods and the state that its `StreamInfo`
  /// names, and that one's numbers.
  Size flush = kNone, oneFrame = kNone, position = kNone;
  Size frame = 1, settled = 0;
  /// For one that is the `oneFrame` of another, the steps that it takes.
  Size fixedSteps = 0;

  Size inputCount() const { return inputEnd - firstInput; }
  Size outputCount() const { return outputEnd - firstOutput; }
};

/// What one variant of the code asks of a processor.
struct Variant {
  /// N for code that needs x86-64-vN, and otherwise 1.
  Size level;
  /// Whether it also needs VNNI at that level, or Arm's dot product.
  Size needsDot;
};

struct Descriptor {
  /// The state, then the inputs of each method.
  const Port *arguments;
  /// For each method, its updates and then its outputs.
  const Port *results;
  const Method *methods;
  /// Best first.
  const Variant *variants;
  Size stateCount;
  Size argumentCount;
  Size resultCount;
  Size variantCount;
  /// Whether any argument is patched, and whether any method takes chunks.
  Size hasPatches, hasChunks;
  /// Whether the code ever hands work to other threads.
  Size usesThreads;
  /// A new stream's thread limit.
  Size threads;
  /// The size of the arena, and each thread's share of the second one.
  Size arenaBytes, threadBytes;
  /// Whether the arenas and the ports' rooms are all that a call needs.
  Size isBounded;
  /// The state tensor that holds the key and the counter of the random numbers.
  Size generator;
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
/// Apart from the descriptor, so that a linker can drop it.
extern "C" const char rnnexport_model_signature[];
extern "C" const model_runtime::abi::DeviceDescriptor rnnexport_model_device;

#endif // RNNEXPORT_RUNTIME_MODELDESCRIPTOR_H
