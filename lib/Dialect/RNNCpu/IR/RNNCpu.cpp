#include "RNNCpu.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnncpu;

#include "Dialect/RNNCpu/IR/RNNCpuDialect.cpp.inc"
#include "Dialect/RNNCpu/IR/RNNCpuEnums.cpp.inc"

#define GET_OP_CLASSES
#include "Dialect/RNNCpu/IR/RNNCpuOps.cpp.inc"

void RNNCpuDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Dialect/RNNCpu/IR/RNNCpuOps.cpp.inc"
      >();
}

bool rnncpu::isDot(Encoding encoding) {
  return llvm::is_contained({Encoding::Dot, Encoding::OffsetDot,
                             Encoding::WordDot, Encoding::OffsetWordDot},
                            encoding);
}

LogicalResult ProductOp::verify() {
  auto rows = cast<ShapedType>(getRows().getType());
  auto panels = cast<ShapedType>(getPanels().getType());
  auto out = cast<ShapedType>(getOut().getType());
  AffineMapAttr windows = getWindowsAttr();
  if (panels.getRank() != 3 || !panels.hasStaticShape() || out.getRank() < 2 ||
      (!windows && (rows.getRank() != 2 || out.getRank() != 2)) ||
      out.getShape().back() <= 0 || panels.getDimSize(2) == 0 ||
      out.getShape().back() % panels.getDimSize(2) != 0 ||
      out.getShape().back() > panels.getDimSize(0) * panels.getDimSize(2))
    return emitOpError("expects [M, K], [P, lines, W] and [M, P * W]");
  if (windows && (!getDepthAttr() ||
                  windows.getValue().getNumResults() != rows.getRank() ||
                  windows.getValue().getNumDims() !=
                      out.getRank() - 1 + getDepthAttr().size()))
    return emitOpError("expects windows that map rows and depth to elements");
  if (getAccumulates() && (getResult() || getSkipsZeros()))
    return emitOpError("accumulates only in a buffer, and without skips_zeros");
  if (isDot(getEncoding()) != static_cast<bool>(getRowScales()))
    return emitOpError("takes row scales exactly when its encoding is dot");
  return success();
}

void ProductOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (getResult())
    return;
  for (OpOperand *input : getDpsInputOperands())
    effects.emplace_back(MemoryEffects::Read::get(), input);
  if (getAccumulates())
    effects.emplace_back(MemoryEffects::Read::get(), &getOutMutable());
  effects.emplace_back(MemoryEffects::Write::get(), &getOutMutable());
}
