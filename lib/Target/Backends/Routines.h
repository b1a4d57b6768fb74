// The functions that code generation calls and a platform lacks.

#ifndef RNNEXPORT_LIB_TARGET_BACKENDS_ROUTINES_H
#define RNNEXPORT_LIB_TARGET_BACKENDS_ROUTINES_H

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <memory>

namespace mlir::rnnexport {

using EmitObject =
    llvm::function_ref<llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>(
        llvm::Module &)>;

/// The object of `model`, with those of the `routines` that it calls, as local
/// symbols. Which they are shows only in machine code, so if there are any, the
/// model is emitted twice.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
emitWithRoutines(llvm::Module &model, llvm::StringRef routines,
                 EmitObject emit);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_BACKENDS_ROUTINES_H
