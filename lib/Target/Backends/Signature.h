// What a compiled model takes, returns and remembers.

#ifndef RNNEXPORT_LIB_TARGET_BACKENDS_SIGNATURE_H
#define RNNEXPORT_LIB_TARGET_BACKENDS_SIGNATURE_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinOps.h"
#include "rnnexport/Runtime/ModelDescriptor.h"

#include <optional>
#include <string>
#include <vector>

namespace mlir::rnnexport {

namespace abi = model_runtime::abi;

/// An argument or result of the lifted entry function.
struct Port {
  std::string name;
  int64_t dtype = 0;
  /// Holds `abi::kDynamic` for a size that is not fixed. It leaves out the axis
  /// of a complex number's parts.
  SmallVector<int64_t> shape;
  /// A label per axis, or "".
  SmallVector<std::string> axes;
  int64_t partner = abi::kNoPartner;
  /// Set for state.
  DenseElementsAttr initial;

  // As in `abi::Port`. `Signature::planStream` sets them.
  int64_t bytes = abi::kDynamic;
  bool isPatched = false;
  int64_t currentRoom = 0, pendingRoom = 0, marksRoom = 0;
};

struct Signature {
  /// Reads the entry function of a lifted program.
  static FailureOr<Signature> read(ModuleOp program);

  /// Settles what memory comes with a stream, once `program` has been lowered.
  void planStream(ModuleOp program, bool isOnDevice);

  /// What a library reports as its signature.
  std::string toJson(StringRef target) const;

  /// The state, then the inputs.
  std::vector<Port> arguments;
  /// The updates, then the outputs.
  std::vector<Port> results;
  int64_t stateCount = 0;
  int64_t updateCount = 0;
  int64_t generator = abi::kNoGenerator;
  std::optional<std::string> structure;

  int64_t arenaBytes = 0;
  int64_t threadBytes = 0;
  /// A stream's size but for its threads' share, if it never needs more.
  std::optional<int64_t> streamBytes;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_BACKENDS_SIGNATURE_H
