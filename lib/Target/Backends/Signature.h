// What a compiled model takes, returns and remembers.

#ifndef RNNEXPORT_LIB_TARGET_BACKENDS_SIGNATURE_H
#define RNNEXPORT_LIB_TARGET_BACKENDS_SIGNATURE_H

#include "Dialect/Abi/IR/MemoryPlan.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinOps.h"
#include "rnnexport/Dialect/RNNExport/IR/StreamAttributes.h"
#include "rnnexport/Runtime/ModelDescriptor.h"

#include <optional>
#include <string>
#include <vector>

namespace mlir::rnnexport {

namespace abi = model_runtime::abi;

/// An argument or result of a lifted entry function.
struct Port {
  std::string name;
  int64_t dtype = 0;
  /// Holds `abi::kDynamic` for a size that is not fixed. It leaves out the axis
  /// of a complex number's parts.
  SmallVector<int64_t> shape;
  /// A label per axis, or "".
  SmallVector<std::string> axes;
  int64_t partner = abi::kNoPartner;
  int64_t method = 0;
  /// Whether the model writes to this input.
  bool isMutated = false;
  /// Set for state.
  DenseElementsAttr initial;
  std::optional<TimeInfo> time;
  bool isPosition = false;

  // As in `abi::Port`. `Signature::planStream` sets them.
  int64_t bytes = abi::kDynamic;
  bool isPatched = false;
  int64_t currentRoom = 0, pendingRoom = 0, marksRoom = 0;
};

/// A `StreamInfo`, with the numbers of methods and of state for its symbols.
struct Chunking {
  std::string axis;
  int64_t flush = abi::kNone, oneFrame = abi::kNone, position = abi::kNone;
  int64_t lookahead = 0, frame = 1, settled = 0;
};

/// An entry, and its share of the signature's arguments and results.
struct Method {
  std::string name;
  /// The name as it stands in C identifiers.
  std::string symbol;
  std::optional<std::string> structure;
  int64_t firstInput = 0, inputEnd = 0;
  int64_t firstUpdate = 0, firstOutput = 0, outputEnd = 0;
  /// Set if it takes a recording in chunks.
  std::optional<Chunking> chunks;
  /// Whether it is the `flush` or the `oneFrame` of another, through which
  /// alone users know it.
  bool isAttendant = false;
  /// As in `abi::Method`.
  int64_t fixedSteps = 0;
};

struct Signature {
  /// Reads the entries of a program. If it is lifted, they take the same state.
  static FailureOr<Signature> read(ModuleOp program);

  /// Settles what memory comes with a stream. Fails if that, or a tensor of
  /// static size, is more than the target can address.
  llvm::Error planStream(const rnnabi::MemoryPlan &plan,
                         rnnabi::TargetAttr target);

  bool hasPatches() const {
    return llvm::any_of(arguments, [](const Port &x) { return x.isPatched; });
  }

  /// What a library reports as its signature.
  std::string toJson(StringRef target) const;

  /// A lone `forward` has only the functions that every library has.
  bool namesMethods() const {
    return methods.front().name != "forward" ||
           !llvm::all_of(llvm::drop_begin(methods),
                         [](const Method &each) { return each.isAttendant; });
  }

  ArrayRef<Port> inputsOf(const Method &method) const {
    return ArrayRef(arguments)
        .take_front(method.inputEnd)
        .drop_front(method.firstInput);
  }
  ArrayRef<Port> outputsOf(const Method &method) const {
    return ArrayRef(results)
        .take_front(method.outputEnd)
        .drop_front(method.firstOutput);
  }

  /// The state, then the inputs of each method.
  std::vector<Port> arguments;
  /// For each method, its updates and then its outputs.
  std::vector<Port> results;
  std::vector<Method> methods;
  int64_t stateCount = 0;
  int64_t generator = abi::kNoGenerator;

  int64_t arenaBytes = 0;
  int64_t threadBytes = 0;
  /// A stream's size on a CPU, but for its threads' share and what it
  /// allocates.
  std::optional<int64_t> streamBytes;
  int64_t alignment = 0;
  /// Whether it never allocates.
  bool isBounded = false;
  /// Whether it allocates for anything but the outputs that it holds.
  bool needsWorkingMemory = true;
  bool hasHeap = true;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_BACKENDS_SIGNATURE_H
