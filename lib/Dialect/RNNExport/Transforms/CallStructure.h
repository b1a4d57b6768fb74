// Edits the JSON of `rnnexport.structure`, which python/rnnexport/_structure.py
// defines.

#ifndef RNNEXPORT_LIB_DIALECT_RNNEXPORT_TRANSFORMS_CALLSTRUCTURE_H
#define RNNEXPORT_LIB_DIALECT_RNNEXPORT_TRANSFORMS_CALLSTRUCTURE_H

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace mlir::rnnexport {

/// The structure without the inputs and outputs whose bits are set. A container
/// that loses all its items goes too, unless it is the whole result.
llvm::Expected<std::string> dropFromStructure(llvm::StringRef structure,
                                              const llvm::BitVector &inputs,
                                              const llvm::BitVector &outputs);

/// The structure of a method that takes nothing, and has the same result.
llvm::Expected<std::string> dropAllInputs(llvm::StringRef structure);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_DIALECT_RNNEXPORT_TRANSFORMS_CALLSTRUCTURE_H
