#include "BufferizableOpInterfaceImpl.h"

#include "Dialect/RNNCpu/IR/RNNCpu.h"

#include "mlir/Dialect/Bufferization/IR/DstBufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::bufferization;
namespace rnncpu = rnnexport::rnncpu;
using rnncpu::ProductOp;

/// Kernels take any distance between rows, but none within a row.
static bool hasDenseRows(MemRefType type, bool areWindows) {
  int64_t axis = type.getRank() - 1;
  while (areWindows && axis > 0 && type.getDimSize(axis) == 1)
    --axis;
  return type.getDimSize(axis) == 1 ||
         type.getStridesAndOffset().first[axis] == 1;
}

static Value withDenseRows(OpBuilder &builder, ProductOp op, Value rows) {
  Location loc = op.getLoc();
  auto type = cast<MemRefType>(rows.getType());
  if (hasDenseRows(type, op.getWindows().has_value()))
    return rows;
  Value dense = memref::AllocOp::create(
      builder, loc, memref::getMixedSizes(builder, loc, rows),
      type.getElementType());
  memref::CopyOp::create(builder, loc, rows, dense);
  return dense;
}

namespace {
struct ProductModel
    : DstBufferizableOpInterfaceExternalModel<ProductModel, ProductOp> {
  bool bufferizesToMemoryRead(Operation *op, OpOperand &operand,
                              const AnalysisState &) const {
    return !cast<ProductOp>(op).isDpsInit(&operand);
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    SmallVector<Value> buffers;
    for (Value operand : op->getOperands()) {
      Value buffer =
          getBuffer(rewriter, operand, options, state).value_or(Value());
      if (!buffer)
        return failure();
      buffers.push_back(buffer);
    }
    buffers.front() =
        withDenseRows(rewriter, cast<ProductOp>(op), buffers.front());
    ProductOp::create(rewriter, op->getLoc(), TypeRange(), buffers,
                      cast<ProductOp>(op).getProperties(),
                      op->getDiscardableAttrDictionary().getValue());
    replaceOpWithBufferizedValues(rewriter, op, buffers.back());
    return success();
  }
};
} // namespace

void rnncpu::registerBufferizableOpInterfaceExternalModels(
    DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, RNNCpuDialect *) {
    ProductOp::attachInterface<ProductModel>(*context);
  });
}
