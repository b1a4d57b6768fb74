// Which ops and types are taken. The conversions touch only those, and leave
// the rest for the verifier to name, or for a host to lower.

#ifndef RNNEXPORT_LIB_CONVERSION_FROMUPSTREAM_CONTRACT_H
#define RNNEXPORT_LIB_CONVERSION_FROMUPSTREAM_CONTRACT_H

#include "mlir/IR/BuiltinOps.h"

#include <string>

namespace mlir::rnnexport::upstream {

enum class Verdict : uint8_t {
  /// The back ends take the op.
  Kept,
  /// `--rnnexport-from-upstream` replaces it.
  Rewritten,
  Refused
};

/// Whether some ops of this upstream dialect are taken.
bool isContractDialect(StringRef dialect);

/// For a kind of op, whatever its types and attributes.
Verdict verdictOn(OperationName name);

/// How to get rid of the ops of a dialect that is not taken.
std::string adviceOnDialect(StringRef dialect);

/// A message with advice, or empty if this is within the contract.
std::string whyRefused(Type type);
std::string whyRefused(Operation *op);

inline bool isTaken(Operation *op) { return whyRefused(op).empty(); }

/// Whether the module says that it checks all that its ops require.
bool hasOwnChecks(ModuleOp module);

} // namespace mlir::rnnexport::upstream

#endif // RNNEXPORT_LIB_CONVERSION_FROMUPSTREAM_CONTRACT_H
