// What a model takes of a microcontroller, as its object shows.

#ifndef RNNEXPORT_LIB_TARGET_LINKERS_FOOTPRINT_H
#define RNNEXPORT_LIB_TARGET_LINKERS_FOOTPRINT_H

#include "rnnexport/Target/Package.h"

#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/JSON.h"

namespace mlir::rnnexport {

/// Has the size of each function's frame, and is left out of what is saved.
constexpr llvm::StringLiteral kStackSizesSection = ".stack_sizes";

/// The object is for 32-bit Arm, with a section for each function.
Footprint measureFootprint(const llvm::object::ELFObjectFileBase &object,
                           const llvm::json::Object &signature);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_LINKERS_FOOTPRINT_H
