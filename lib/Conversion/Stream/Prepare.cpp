#include "Prepare.h"

#include "Conversion/RNNExportToSCF/Loops.h"
#include "Support/Walks.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// Turns `all = cat([all, piece])` into a concatenated result.
static LoopForOp concatenateAppended(RewriterBase &rewriter, LoopForOp loop,
                                     unsigned position) {
  Value all = loop.getRegionIterArgs()[position];
  auto append = loop.getContinue()
                    .getCarried()[position]
                    .getDefiningOp<tensor::ConcatOp>();
  if (!append || !all.hasOneUse() || !append->hasOneUse() ||
      append.getInputs().size() != 2 || append.getInputs()[0] != all)
    return loop;
  unsigned last = loop.getNumResults();
  loop = cast<LoopForOp>(insertResult(rewriter, loop, last, all.getType()));
  auto axes = llvm::to_vector(loop.getAxes());
  axes.push_back(append.getDimAttr().getInt());
  loop.setAxes(axes);
  loop.getPrefixesMutable().append(loop.getInits()[position]);
  loop.getContinue().getPiecesMutable().append(append.getInputs()[1]);
  rewriter.replaceAllUsesWith(loop.getResult(position), loop.getResult(last));
  rewriter.replaceOp(append, all);
  return cast<LoopForOp>(*eraseCarried(rewriter, loop, position));
}

void stream::prepareLoops(func::FuncOp entry) {
  IRRewriter rewriter(entry.getContext());
  for (auto loop : collectOps<WhileOp>(entry)) {
    rewriter.setInsertionPoint(loop);
    recognizeCountedLoop(rewriter, loop);
  }
  for (auto loop : collectOps<LoopForOp>(entry))
    for (unsigned position :
         llvm::reverse(llvm::seq<unsigned>(loop.getInits().size())))
      loop = concatenateAppended(rewriter, loop, position);
}
