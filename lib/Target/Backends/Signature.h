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
  /// Holds `abi::kDynamic` for a size that is not fixed.
  SmallVector<int64_t> shape;
  /// A label per axis, or "".
  SmallVector<std::string> axes;
  int64_t partner = abi::kNoPartner;
  /// Set for state.
  DenseElementsAttr initial;
};

struct Signature {
  /// Reads the entry function of a lifted program.
  static FailureOr<Signature> read(ModuleOp program);

  /// What a library reports as its signature.
  std::string toJson(StringRef target) const;

  /// The state, then the inputs.
  std::vector<Port> arguments;
  /// The updates, then the outputs.
  std::vector<Port> results;
  int64_t stateCount = 0;
  int64_t updateCount = 0;
  std::optional<std::string> structure;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_BACKENDS_SIGNATURE_H
