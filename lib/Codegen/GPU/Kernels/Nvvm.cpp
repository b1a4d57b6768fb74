#include "Nvvm.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::rnnexport;

void rnngpu::registerNvvm(DialectRegistry &registry) {
  registry.insert<NVVM::NVVMDialect>();
}

void rnngpu::buildExit(ImplicitLocOpBuilder &builder) {
  NVVM::Exit::create(builder);
}

void rnngpu::buildFence(ImplicitLocOpBuilder &builder) {
  NVVM::MembarOp::create(builder, NVVM::MemScopeKind::GPU);
}
