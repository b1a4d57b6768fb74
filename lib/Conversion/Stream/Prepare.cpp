#include "Prepare.h"

#include "Conversion/RNNExportToSCF/Loops.h"
#include "Emit/TensorBuilder.h"
#include "Support/Walks.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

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

namespace {
/// `sum(f(x - center))`, where the center is the same all along `axis`.
struct CenteredSum {
  rnnx::ReduceOp sum;
  Value steps, center;
  int64_t axis;
};
} // namespace

static Value beforeWidening(Value value) {
  auto widening = value.getDefiningOp<arith::ExtFOp>();
  return widening ? widening.getIn() : value;
}

static std::optional<CenteredSum> matchCentered(rnnx::ReduceOp sum,
                                                Value difference) {
  auto subtraction = beforeWidening(difference).getDefiningOp<arith::SubFOp>();
  auto center = subtraction
                    ? subtraction.getRhs().getDefiningOp<rnnx::BroadcastOp>()
                    : nullptr;
  if (!center || sum.getCombiner() != rnnx::Combiner::Add)
    return std::nullopt;
  RankedTensorType narrow = center.getInput().getType(),
                   wide = center.getType();
  int64_t added = wide.getRank() - narrow.getRank();
  for (int64_t axis : sum.getAxes())
    if (wide.isDynamicDim(axis) &&
        (axis < added || narrow.getDimSize(axis - added) == 1))
      return CenteredSum{sum, subtraction.getLhs(), center.getInput(), axis};
  return std::nullopt;
}

/// `along` gives the sum over the axis, which it keeps with one element. It
/// takes the steps and the center in f64.
static void replaceSum(TensorBuilder &b, CenteredSum found,
                       function_ref<Value(Value, Value)> along) {
  Sizes sizes = b.sizesOf(found.steps, found.axis, b.getIndexAttr(1));
  Value center = rnnx::BroadcastOp::create(
      b, TensorBuilder::typeFor(sizes, typeOf(found.center).getElementType()),
      found.center, TensorBuilder::dynamicOf(sizes));
  Value part = along(b.convert(found.steps, b.getF64Type()),
                     b.convert(center, b.getF64Type()));
  found.sum.getInputMutable().assign(
      b.convert(part, found.sum.getType().getElementType()));
}

static Value reduceKeeping(TensorBuilder &b, Value tensor, int64_t axis,
                           rnnx::Combiner combiner) {
  return b.withUnitAxis(b.reduce(tensor, axis, combiner), axis);
}

static void expandSquares(TensorBuilder &b, const CenteredSum &found) {
  replaceSum(b, found, [&](Value steps, Value center) -> Value {
    auto times = [&](Value x, Value y) {
      return arith::MulFOp::create(b, x, y);
    };
    auto sumOf = [&](Value terms) {
      return reduceKeeping(b, terms, found.axis, rnnx::Combiner::Add);
    };
    Value total = sumOf(steps), squares = sumOf(times(steps, steps));
    Value count = b.splat(
        arith::SIToFPOp::create(
            b, b.getF64Type(),
            arith::IndexCastOp::create(b, b.getI64Type(),
                                       b.index(b.sizeOf(steps, found.axis)))),
        b.sizesOf(center));
    Value cross = arith::SubFOp::create(
        b, arith::AddFOp::create(b, total, total), times(count, center));
    return arith::MaximumFOp::create(
        b, arith::SubFOp::create(b, squares, times(cross, center)),
        b.zeros(b.sizesOf(center), b.getF64Type()));
  });
}

/// A running sum of logarithms never falls, so its largest is its last.
static void accumulateExponentials(TensorBuilder &b, const CenteredSum &found) {
  replaceSum(b, found, [&](Value steps, Value center) -> Value {
    Value running = rnnx::CumulateOp::create(
        b, steps.getType(), steps, rnnx::Combiner::Add, found.axis,
        /*is_unsigned=*/false, /*log=*/true);
    return math::ExpOp::create(
        b, arith::SubFOp::create(
               b, reduceKeeping(b, running, found.axis, rnnx::Combiner::Max),
               center));
  });
}

void stream::prepareSums(func::FuncOp entry) {
  for (auto sum : collectOps<rnnx::ReduceOp>(entry)) {
    Operation *term = beforeWidening(sum.getInput()).getDefiningOp();
    if (!isa_and_nonnull<arith::MulFOp, math::ExpOp>(term) ||
        !llvm::all_equal(term->getOperands()))
      continue;
    TensorBuilder builder(sum.getLoc(), sum);
    if (std::optional<CenteredSum> found =
            matchCentered(sum, term->getOperand(0)))
      (isa<math::ExpOp>(term) ? accumulateExponentials : expandSquares)(builder,
                                                                        *found);
  }
}
