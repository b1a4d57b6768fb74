// From the LLVM IR of a model's host code to an object.

#ifndef RNNEXPORT_LIB_TARGET_BACKENDS_MACHINECODE_H
#define RNNEXPORT_LIB_TARGET_BACKENDS_MACHINECODE_H

#include "Dialect/Abi/IR/Abi.h"
#include "Signature.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Target/TargetMachine.h"

#include <memory>

namespace mlir::rnnexport {

class HostMachine {
public:
  static llvm::Expected<HostMachine> create(rnnabi::TargetAttr target);

  llvm::DataLayout dataLayout() const { return machine->createDataLayout(); }

  /// Ties generated code to a variant of the target, and cleans it up.
  llvm::Error optimize(llvm::Module &model, rnnabi::TargetAttr variant,
                       ArrayRef<StringRef> features) const;

  /// Adds the runtime, and hides all but the C interface.
  llvm::Error linkRuntime(llvm::Module &model,
                          const Signature &signature) const;

  // These may outlive the target's context.

  /// Adds the routines that the code turns out to call.
  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
  emitObject(llvm::Module &model) const;

  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
  emit(llvm::Module &module, llvm::CodeGenFileType type) const;

private:
  rnnabi::TargetAttr target;
  StringRef routines;
  std::unique_ptr<llvm::TargetMachine> machine;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_BACKENDS_MACHINECODE_H
