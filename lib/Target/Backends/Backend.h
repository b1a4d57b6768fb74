// What differs between the kinds of target.

#ifndef RNNEXPORT_LIB_TARGET_BACKENDS_BACKEND_H
#define RNNEXPORT_LIB_TARGET_BACKENDS_BACKEND_H

#include "Dialect/Abi/IR/Abi.h"
#include "rnnexport/Target/Compile.h"

#include "mlir/Pass/PassManager.h"
#include "llvm/IR/Module.h"

#include <memory>

namespace mlir::rnnexport {

/// One compilation's back end. Its functions are called in this order.
class Backend {
public:
  static std::unique_ptr<Backend> create(rnnabi::TargetAttr target);
  virtual ~Backend() = default;

  /// Adds the passes after `addTargetStage`, up to the last that can refuse a
  /// program from one of our importers.
  virtual void addRefusingPasses(OpPassManager &pm,
                                 const CompileOptions &options) const = 0;
  virtual void addRemainingPasses(OpPassManager &pm,
                                  const CompileOptions &options) const {}

  /// Compiles what runs on a device, and leaves only the host's code in
  /// `program`. `dump` may be null.
  virtual LogicalResult takeDeviceCode(ModuleOp program,
                                       llvm::raw_ostream *dump) {
    return success();
  }

  /// Adds the tables through which the runtime finds that code.
  virtual void describeDeviceCode(llvm::Module &model) const {}
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_BACKENDS_BACKEND_H
