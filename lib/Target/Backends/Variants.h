// One library with code for several processors.

#ifndef RNNEXPORT_LIB_TARGET_BACKENDS_VARIANTS_H
#define RNNEXPORT_LIB_TARGET_BACKENDS_VARIANTS_H

#include "Descriptor.h"
#include "Dialect/Abi/IR/MemoryPlan.h"

#include "llvm/IR/Module.h"

#include <memory>
#include <vector>

namespace mlir::rnnexport {

/// A model's generated code for one processor.
struct Variant {
  std::unique_ptr<llvm::Module> code;
  rnnabi::MemoryPlan plan;
  Demands demands;
};

struct JoinedVariants {
  /// Its entry points pass on to those of the variant that the runtime has
  /// picked, and it holds equal constants once.
  std::unique_ptr<llvm::Module> code;
  /// Serves each of them.
  rnnabi::MemoryPlan plan;
  SmallVector<Demands> demands;
};

/// The last variant is the one that asks the least.
llvm::Expected<JoinedVariants> joinVariants(std::vector<Variant> variants);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_BACKENDS_VARIANTS_H
