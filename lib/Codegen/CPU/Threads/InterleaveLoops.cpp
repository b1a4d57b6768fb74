#include "Analysis/Effects.h"
#include "Codegen/CPU/Passes.h"
#include "Dialect/RNNCpu/IR/RNNCpu.h"
#include "Support/Remarks.h"
#include "Support/Walks.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_INTERLEAVELOOPS
#include "Codegen/CPU/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// A longer step has work enough of its own, and the processor would not see
/// past it to the other.
static constexpr int64_t kMostMultiplyAdds = 2048;

static bool hasShortSteps(scf::ForOp loop) {
  int64_t work = 0;
  for (auto product : loop.getOps<rnncpu::ProductOp>()) {
    auto out = cast<ShapedType>(product.getOut().getType());
    if (!out.hasStaticShape())
      return false;
    work += out.getNumElements() *
            cast<ShapedType>(product.getPanels().getType()).getDimSize(1);
  }
  // A check that fails would do so after the other loop's writes.
  return work > 0 && work <= kMostMultiplyAdds && loop.getNumResults() == 0 &&
         loop.getOps<LoopLikeOpInterface>().empty() &&
         !containsOp(loop, isAssert);
}

static bool makeTheSameTrips(scf::ForOp one, scf::ForOp other) {
  return one->getAttrDictionary() == other->getAttrDictionary() &&
         one.getInductionVar().getType() == other.getInductionVar().getType() &&
         isEqualConstantIntOrValueArray(getAsOpFoldResult(one.getOperands()),
                                        getAsOpFoldResult(other.getOperands()));
}

namespace {
struct InterleaveLoops : rnnexport::impl::InterleaveLoopsBase<InterleaveLoops> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    Operation *justJoined = nullptr;
    for (auto loop : collectOps<scf::ForOp>(getOperation())) {
      auto next = dyn_cast_or_null<scf::ForOp>(loop->getNextNode());
      if (!next || loop == justJoined || !hasShortSteps(loop) ||
          !hasShortSteps(next) || !makeTheSameTrips(loop, next) ||
          Effects::of(loop).conflictsWith(Effects::of(next)))
        continue;
      remarkTaken(Choice::Fuse, loop.getLoc(),
                  "the loop's steps alternate with those of the next");
      rewriter.eraseOp(loop.getBody()->getTerminator());
      rewriter.inlineBlockBefore(loop.getBody(), &next.getBody()->front(),
                                 next.getInductionVar());
      rewriter.eraseOp(loop);
      justJoined = next;
    }
  }
};
} // namespace
