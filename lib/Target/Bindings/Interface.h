// What a binding needs of a model's signature.

#ifndef RNNEXPORT_LIB_TARGET_BINDINGS_INTERFACE_H
#define RNNEXPORT_LIB_TARGET_BINDINGS_INTERFACE_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <string>
#include <vector>

namespace mlir::rnnexport::bindings {

struct Tensor {
  std::string name;
  /// An rnnexport_dtype.
  int32_t dtype = 0;
  /// Nothing for a size that can change.
  std::vector<std::optional<int64_t>> shape;
  bool isMutated = false;

  /// Such as "float32 [?, 5]", which is safe in any comment.
  std::string describe() const;
};

struct Call {
  std::string name = "forward";
  /// What stands between the model's name and `_run`. Empty in a model that
  /// does not name its methods.
  std::string symbol;
  /// The same for the whole name of the flush. Empty if it takes no chunks.
  std::string flushSymbol;
  std::vector<Tensor> inputs, outputs;
};

struct Interface {
  /// At least one. The functions without a method's name are the first's.
  std::vector<Call> calls;
  std::vector<Tensor> state;

  static llvm::Expected<Interface> parse(llvm::StringRef signature);
};

} // namespace mlir::rnnexport::bindings

#endif // RNNEXPORT_LIB_TARGET_BINDINGS_INTERFACE_H
