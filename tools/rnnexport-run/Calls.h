// The calls that the comments of a test ask for.

#ifndef RNNEXPORT_TOOLS_RNNEXPORT_RUN_CALLS_H
#define RNNEXPORT_TOOLS_RNNEXPORT_RUN_CALLS_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Location.h"

#include <string>
#include <vector>

namespace mlir::rnnexport {

struct Call {
  Location place;
  std::string entry;
  SmallVector<DenseElementsAttr> inputs;
};

/// `// CALL: @entry` starts a call, and each `// WITH: dense<...> :
/// tensor<...>` after it adds an input. Reports a failure as a diagnostic.
FailureOr<std::vector<Call>> readCalls(StringRef text, StringAttr file);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_TOOLS_RNNEXPORT_RUN_CALLS_H
