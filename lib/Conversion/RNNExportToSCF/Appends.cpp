// Lets a carried tensor that is only ever appended to grow in place.
//
// Its versions must form one chain from a region's argument to its terminator,
// which may pass through branches and inner loops. Each append then extends the
// newest version, and overwrites nothing that an older one can see.

#include "GrowingTensor.h"
#include "Loops.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

using namespace mlir;
using namespace mlir::rnnexport;

namespace {

/// The versions of a tensor within one block.
struct Chain {
  /// What they extend: an argument of the block, or a value from outside it.
  Value base;
  /// The ops that make them, in order, each with the position of its result.
  SmallVector<std::pair<Operation *, unsigned>> links;
};

class AppendTracer {
public:
  /// The chain that ends in `value`, if `block` does nothing else to make it.
  std::optional<Chain> trace(Value value, Block &block) {
    Chain chain;
    while (value.getDefiningOp() && value.getParentBlock() == &block) {
      auto result = cast<OpResult>(value);
      chain.links.emplace_back(result.getOwner(), result.getResultNumber());
      value = findExtended(result.getOwner(), result.getResultNumber());
      if (!value)
        return std::nullopt;
    }
    chain.base = value;
    std::reverse(chain.links.begin(), chain.links.end());
    return chain;
  }

  bool onlyAppends(CarryingLoopOpInterface loop, unsigned position) {
    if (position >= loop.getNumCarried() || !loop.mayResize(position))
      return false;
    return llvm::all_of(loop->getRegions(), [&](Region &region) {
      return findBase(loop.getCarriedOutgoing(region)[position].get(),
                      region) == loop.getCarriedArguments(region)[position];
    });
  }

  /// The axis of every append seen so far.
  std::optional<int64_t> getAxis() const { return axis; }

private:
  Value findBase(Value value, Region &region) {
    std::optional<Chain> chain = trace(value, region.front());
    return chain ? chain->base : Value();
  }

  /// The value that a result of `op` begins with, or null.
  Value findExtended(Operation *op, unsigned position) {
    if (isa<tensor::CastOp>(op))
      return op->getOperand(0);
    if (auto concat = dyn_cast<tensor::ConcatOp>(op)) {
      auto along = static_cast<int64_t>(concat.getDim());
      axis = axis.value_or(along);
      return axis == along ? op->getOperand(0) : Value();
    }
    if (auto loop = dyn_cast<CarryingLoopOpInterface>(op))
      return onlyAppends(loop, position)
                 ? loop.getCarriedInits()[position].get()
                 : Value();
    if (!isa<CondOp>(op))
      return {};
    auto baseIn = [&](Region &branch) {
      return findBase(branch.front().back().getOperand(position), branch);
    };
    Value base = baseIn(op->getRegion(0));
    return base == baseIn(op->getRegion(1)) ? base : Value();
  }

  std::optional<int64_t> axis;
};

/// Replaces the chains that an `AppendTracer` has accepted. Each method takes
/// the tensor as it stands before some code, and returns it as it stands after.
class AppendRewriter {
public:
  AppendRewriter(RewriterBase &rewriter, Location loc)
      : rewriter(rewriter), b(loc, rewriter) {}

  /// Replaces `loop`.
  GrowingTensor throughLoop(CarryingLoopOpInterface &loop, unsigned position,
                            const GrowingTensor &before) {
    CarriedGrowth growth(rewriter, loop, before);
    for (Region &region : loop->getRegions()) {
      Value last = loop.getCarriedOutgoing(region)[position].get();
      growth.passOn(region, throughRegion(region, last, growth.in(region)));
      b.setInsertionPointToStart(&region.front());
      readInstead(loop.getCarriedArguments(region)[position],
                  growth.in(region));
    }
    GrowingTensor after = growth.after();
    b.setInsertionPointAfter(loop);
    readInstead(loop->getResult(position), after);
    loop = eraseCarried(rewriter, loop, position);
    return fromResults(loop, loop.getNumCarried(), before.axis);
  }

private:
  static GrowingTensor fromResults(Operation *op, unsigned end, int64_t axis) {
    return {op->getResult(end - 2), op->getResult(end - 1), axis};
  }

  void readInstead(Value version, const GrowingTensor &tensor) {
    rewriter.replaceAllUsesWith(version, tensor.read(b, version.getType()));
  }

  GrowingTensor throughRegion(Region &region, Value last,
                              GrowingTensor tensor) {
    Chain chain = AppendTracer().trace(last, region.front()).value_or(Chain());
    for (auto [op, position] : chain.links) {
      if (auto loop = dyn_cast<CarryingLoopOpInterface>(op))
        tensor = throughLoop(loop, position, tensor);
      else if (isa<CondOp>(op))
        tensor = throughBranches(op, position, tensor);
      else if (auto concat = dyn_cast<tensor::ConcatOp>(op))
        tensor = throughConcat(concat, tensor);
    }
    return tensor;
  }

  GrowingTensor throughConcat(tensor::ConcatOp concat, GrowingTensor tensor) {
    b.setInsertionPoint(concat);
    for (Value piece : concat.getInputs().drop_front())
      tensor = tensor.append(b, piece);
    readInstead(concat, tensor);
    rewriter.eraseOp(concat);
    return tensor;
  }

  GrowingTensor throughBranches(Operation *op, unsigned position,
                                const GrowingTensor &before) {
    for (Region &branch : op->getRegions()) {
      Operation *yield = branch.front().getTerminator();
      GrowingTensor last =
          throughRegion(branch, yield->getOperand(position), before);
      rewriter.modifyOpInPlace(yield, [&] {
        yield->insertOperands(yield->getNumOperands(),
                              {last.storage, last.length});
        yield->eraseOperand(position);
      });
    }
    for (Value part : {before.storage, before.length})
      op = insertResult(rewriter, op, op->getNumResults(), part.getType());
    b.setInsertionPointAfter(op);
    readInstead(op->getResult(position),
                fromResults(op, op->getNumResults(), before.axis));
    op = eraseResult(rewriter, op, position);
    return fromResults(op, op->getNumResults(), before.axis);
  }

  RewriterBase &rewriter;
  ImplicitLocOpBuilder b;
};

} // namespace

CarryingLoopOpInterface
rnnexport::growGeometrically(RewriterBase &rewriter,
                             CarryingLoopOpInterface loop) {
  ImplicitLocOpBuilder b(loop.getLoc(), rewriter);
  for (unsigned position : llvm::reverse(llvm::seq(loop.getNumCarried()))) {
    AppendTracer tracer;
    std::optional<int64_t> axis =
        tracer.onlyAppends(loop, position) ? tracer.getAxis() : std::nullopt;
    if (!axis)
      continue;
    Value init = loop.getCarriedInits()[position].get();
    b.setInsertionPoint(loop);
    GrowingTensor initial = GrowingTensor::create(
        b, init, cast<RankedTensorType>(init.getType()), *axis);
    AppendRewriter(rewriter, b.getLoc()).throughLoop(loop, position, initial);
  }
  return loop;
}
