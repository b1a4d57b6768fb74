#include "rnnexport/Codegen/GPU/RNNGpu.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"

using namespace mlir;
using namespace mlir::rnngpu;

#include "rnnexport/Codegen/GPU/RNNGpuDialect.cpp.inc"

#define GET_OP_CLASSES
#include "rnnexport/Codegen/GPU/RNNGpuOps.cpp.inc"

void RNNGpuDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "rnnexport/Codegen/GPU/RNNGpuOps.cpp.inc"
      >();
}
