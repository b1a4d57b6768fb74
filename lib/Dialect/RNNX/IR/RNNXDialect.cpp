#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::rnnx;

#include "rnnexport/Dialect/RNNX/IR/RNNXDialect.cpp.inc"
#include "rnnexport/Dialect/RNNX/IR/RNNXEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "rnnexport/Dialect/RNNX/IR/RNNXAttrs.cpp.inc"

#define GET_OP_CLASSES
#include "rnnexport/Dialect/RNNX/IR/RNNXOps.cpp.inc"

void RNNXDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "rnnexport/Dialect/RNNX/IR/RNNXAttrs.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "rnnexport/Dialect/RNNX/IR/RNNXOps.cpp.inc"
      >();
}

Operation *RNNXDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                            Type type, Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}
