#include "rnnexport/Codegen/RNNCpu.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::rnncpu;

#include "rnnexport/Codegen/RNNCpuDialect.cpp.inc"
#include "rnnexport/Codegen/RNNCpuEnums.cpp.inc"

#define GET_OP_CLASSES
#include "rnnexport/Codegen/RNNCpuOps.cpp.inc"

void RNNCpuDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "rnnexport/Codegen/RNNCpuOps.cpp.inc"
      >();
}

Value rnncpu::getEntryParameter(Operation *op, EntryParameter parameter) {
  return op->getParentOfType<FunctionOpInterface>().getArgument(parameter);
}

LogicalResult ProductOp::verify() {
  auto rows = cast<ShapedType>(getRows().getType());
  auto panels = cast<ShapedType>(getPanels().getType());
  auto out = cast<ShapedType>(getOut().getType());
  if (panels.getRank() != 3 || !panels.hasStaticShape() ||
      rows.getRank() != 2 || out.getRank() != 2 ||

      out.getShape().back() != panels.getDimSize(0) * panels.getDimSize(2))
    return emitOpError("expects [M, K], [P, lines, W] and [M, P * W]");
  if (llvm::is_contained({Encoding::Dot, Encoding::CoarseDot}, getEncoding()) !=
      static_cast<bool>(getRowScales()))
    return emitOpError("takes row scales exactly when its encoding is dot");
  return success();
}

void ProductOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (getResult())
    return;
  for (OpOperand *input : getDpsInputOperands())
    effects.emplace_back(MemoryEffects::Read::get(), input);
  effects.emplace_back(MemoryEffects::Write::get(), &getOutMutable());
}
