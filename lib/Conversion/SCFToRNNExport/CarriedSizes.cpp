#include "CarriedSizes.h"

#include "EqualSizes.h"
#include "Support/Walks.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"

using namespace mlir;
using namespace mlir::rnnexport;

void rnnexport::markResized(CarryingLoopOpInterface loop) {
  SmallVector<EqualSizes, 2> facts;
  for (Region &region : loop->getRegions())
    facts.emplace_back(region.front());
  SmallVector<int64_t> positions;
  for (unsigned position : llvm::seq(loop.getNumCarried())) {
    auto keepsSize = [&](Region &region) {
      const EqualSizes &sizes = facts[region.getRegionNumber()];
      Value next = loop.getCarriedOutgoing(region)[position].get();
      return sizes.haveSameShape(next,
                                 loop.getCarriedArguments(region)[position]) ||
             sizes.haveSameShape(next, loop.getCarriedInits()[position].get());
    };
    if (!llvm::all_of(loop->getRegions(), keepsSize))
      positions.push_back(position);
  }
  if (!positions.empty())
    loop->setAttr("resizes",
                  DenseI64ArrayAttr::get(loop.getContext(), positions));
}

/// The value that a dynamic size was made from, or null.
static Value madeSize(Value tensor, int64_t axis) {
  while (auto update = tensor.getDefiningOp<DestinationStyleOpInterface>())
    tensor = update.getTiedOpOperand(cast<OpResult>(tensor))->get();
  auto empty = tensor.getDefiningOp<tensor::EmptyOp>();
  return empty ? empty.getDynamicSize(axis) : nullptr;
}

void rnnexport::unifyCarriedSizes(LoopForOp loop) {
  Block &body = loop.getBody().front();
  SetVector<Value> outside;
  for (Operation &op : body)
    for (Value operand : op.getOperands())
      if (operand.getType().isIndex() && isDefinedOutside(operand, loop) &&
          !matchPattern(operand, m_Constant()))
        outside.insert(operand);
  EqualSizes facts(body);
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  for (auto [position, init] : llvm::enumerate(loop.getInitsMutable())) {
    auto type = dyn_cast<RankedTensorType>(init.get().getType());
    if (!type || cast<CarryingLoopOpInterface>(*loop).mayResize(position))
      continue;
    for (int64_t axis : llvm::seq(type.getRank())) {
      Value current = body.getArgument(position + 1);
      auto equals = llvm::filter_to_vector(outside, [&](Value size) {
        return type.isDynamicDim(axis) &&
               facts.areEqual(EqualSizes::sizeIn(size), {current, axis});
      });
      if (equals.empty())
        continue;
      Value common = equals.front();
      auto require = [&](Value size) {
        assertSize(b, loop.getLoc(), size, common,
                   "size of a loop's carried value along axis " + Twine(axis));
      };
      if (madeSize(init.get(), axis) != common) {
        SmallVector<OpFoldResult> sizes =
            tensor::getMixedSizes(b, loop.getLoc(), init.get());
        require(sizeOf(b, loop.getLoc(), init.get(), axis));
        sizes[axis] = common;
        init.set(tensor::ExtractSliceOp::create(
            b, type, init.get(),
            SmallVector<OpFoldResult>(sizes.size(), b.getIndexAttr(0)), sizes,
            SmallVector<OpFoldResult>(sizes.size(), b.getIndexAttr(1))));
      }
      for (Value size : llvm::drop_begin(equals)) {
        require(size);
        size.replaceUsesWithIf(common, [&](OpOperand &use) {
          return loop->isProperAncestor(use.getOwner());
        });
      }
    }
  }
}
