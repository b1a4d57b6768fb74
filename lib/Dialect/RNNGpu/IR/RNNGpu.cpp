#include "RNNGpu.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

#include "Dialect/RNNGpu/IR/RNNGpuDialect.cpp.inc"

#define GET_OP_CLASSES
#include "Dialect/RNNGpu/IR/RNNGpuOps.cpp.inc"

void RNNGpuDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Dialect/RNNGpu/IR/RNNGpuOps.cpp.inc"
      >();
}
