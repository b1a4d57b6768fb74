// What packaging relies on in a model's object.

#ifndef RNNEXPORT_LIB_TARGET_OBJECTS_OBJECTLAYOUT_H
#define RNNEXPORT_LIB_TARGET_OBJECTS_OBJECTLAYOUT_H

#include "llvm/ADT/StringRef.h"

namespace mlir::rnnexport {

/// Stands for the model's name in the C interface and in a fresh object.
constexpr llvm::StringLiteral kNamePlaceholder = "MODELNAME";

/// The constants of a model for a GPU, which only its descriptor refers to.
constexpr llvm::StringLiteral kWeightsSymbol = "rnnexport_model_weights";

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_OBJECTS_OBJECTLAYOUT_H
