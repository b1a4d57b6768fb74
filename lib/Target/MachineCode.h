// From a model's LLVM IR to an object.

#ifndef RNNEXPORT_LIB_TARGET_MACHINECODE_H
#define RNNEXPORT_LIB_TARGET_MACHINECODE_H

#include "rnnexport/Codegen/CpuTarget.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Target/TargetMachine.h"

#include <memory>

namespace mlir::rnnexport {

class Backend {
public:
  static llvm::Expected<Backend> create(const CpuTarget &target);

  llvm::DataLayout dataLayout() const { return machine->createDataLayout(); }

  /// Ties generated code to the target and cleans it up.
  llvm::Error optimize(llvm::Module &model) const;

  /// Adds the runtime, and hides all but the C interface.
  llvm::Error linkRuntime(llvm::Module &model, bool withCuda) const;

  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
  emit(llvm::Module &module, llvm::CodeGenFileType type) const;

private:
  CpuTarget target;
  std::unique_ptr<llvm::TargetMachine> machine;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_MACHINECODE_H
