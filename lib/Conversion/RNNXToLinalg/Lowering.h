// What the lowerings of all op families share.

#ifndef RNNEXPORT_LIB_CONVERSION_RNNXTOLINALG_LOWERING_H
#define RNNEXPORT_LIB_CONVERSION_RNNXTOLINALG_LOWERING_H

#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Builders.h"

namespace mlir::rnnx {

void populateShapeLowerings(RewritePatternSet &patterns);
void populateProductLowerings(RewritePatternSet &patterns);
void populateReductionLowerings(RewritePatternSet &patterns);
void populateScanLowerings(RewritePatternSet &patterns, bool byRows);
void populateFourierLowerings(RewritePatternSet &patterns);
void populateRandomLowerings(RewritePatternSet &patterns);
void populateIndexingLowerings(RewritePatternSet &patterns);
void populateSortLowerings(RewritePatternSet &patterns);
void populateTransposedConvolutions(RewritePatternSet &patterns);
/// Rewrites of some ops as other `rnnx` ops, whose weights may then fold.
void populateDecompositions(RewritePatternSet &patterns);

inline RankedTensorType typeOf(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}

inline RankedTensorType withSize(RankedTensorType type, int64_t axis,
                                 int64_t size) {
  SmallVector<int64_t> shape(type.getShape());
  shape[axis] = size;
  return type.clone(shape);
}

/// An operand of a `linalg.generic`, and the element that each iteration takes.
struct Indexed {
  Value tensor;
  SmallVector<AffineExpr> position;
};

/// How two elements of one type combine.
struct Combination {
  Combiner combiner;
  bool isUnsigned = false;
};

class Emitter : public ImplicitLocOpBuilder {
public:
  using Body = function_ref<Value(ValueRange elements)>;
  using ManyBody = function_ref<SmallVector<Value>(ValueRange elements)>;
  using LoopBody = function_ref<Value(ValueRange position, Value carried)>;

  /// Inserts before `op`, with its location.
  Emitter(Operation *op, OpBuilder &builder)
      : ImplicitLocOpBuilder(op->getLoc(), builder), source(op) {}

  /// Creates, or folds, an op with one result.
  template <typename OpTy, typename... Args>
  Value emit(Args &&...args) {
    return createOrFold<OpTy>(std::forward<Args>(args)...);
  }

  Value index(int64_t value);
  Value size(Value tensor, int64_t axis);
  SmallVector<Value> sizes(Value tensor);
  SmallVector<OpFoldResult> mixedSizes(Value tensor);
  SmallVector<OpFoldResult> resultSizes();
  Value castTo(Type type, Value tensor);
  /// Reads an i64 tensor as an index.
  Value extractIndex(Value tensor, ValueRange position);

  Value empty(ArrayRef<OpFoldResult> sizes, Type element);
  Value emptyResult(unsigned number = 0);
  Value fill(Value scalar, Value destination);
  Value insertSlice(Value piece, Value destination,
                    ArrayRef<OpFoldResult> offsets);
  /// Splits one static axis in two, the first of size `outer`.
  Value splitAxis(Value tensor, int64_t axis, int64_t outer);
  /// Merges axes `axis` and `axis + 1`.
  Value mergeAxes(Value tensor, int64_t axis);
  Value withStaticAxis(Value tensor, int64_t axis, int64_t size);
  /// Reads `size` elements of one axis, and the whole of the others.
  Value sliceAxis(Value tensor, int64_t axis, OpFoldResult offset,
                  OpFoldResult size);

  /// The loop dimensions `first`, `first + 1`, and so on.
  SmallVector<AffineExpr> dims(int64_t count, int64_t first = 0);
  /// A `linalg.generic` whose loops reduce unless they index the output.
  Value generic(ArrayRef<Indexed> inputs, const Indexed &output, int64_t loops,
                Body body);
  /// A `linalg.generic` with one parallel loop per axis of `destination`.
  Value map(ArrayRef<Indexed> inputs, Value destination, Body body);
  /// The same with `count` new results of one shape and element type.
  ValueRange mapMany(ArrayRef<Indexed> inputs, ArrayRef<OpFoldResult> sizes,
                     Type element, size_t count, ManyBody body);
  /// Stacks tensors of one shape along a new last axis.
  Value interleave(ValueRange pieces);
  Value copy(const Indexed &input, Value destination);
  /// The current iteration, within the body of a `linalg.generic`.
  SmallVector<Value> iteration(int64_t count);
  /// A row-major nest of `scf.for` that carries one value.
  Value loop(ValueRange counts, Value initial, LoopBody body);

  Value neutral(Combination combination, Type type);
  Value combine(Combination combination, Value lhs, Value rhs);

private:
  Operation *source;
};

/// Registers `lower`, which returns the op's result. Its type is cast to the
/// declared one, and results with no elements never reach it.
template <typename OpTy>
void addLowering(RewritePatternSet &patterns, Value (*lower)(OpTy, Emitter &)) {
  struct Lowering : OpRewritePattern<OpTy> {
    Lowering(MLIRContext *context, decltype(lower) function)
        : OpRewritePattern<OpTy>(context), function(function) {
      this->setHasBoundedRewriteRecursion();
    }

    LogicalResult matchAndRewrite(OpTy op,
                                  PatternRewriter &rewriter) const override {
      Emitter b(op, rewriter);
      Value result = llvm::is_contained(op.getType().getShape(), 0) &&
                             isa<ReifyRankedShapedTypeOpInterface>(*op)
                         ? b.emptyResult()
                         : function(op, b);
      rewriter.replaceOp(op, b.castTo(op.getType(), result));
      return success();
    }

    decltype(lower) function;
  };
  patterns.add<Lowering>(patterns.getContext(), lower);
}

} // namespace mlir::rnnx

#endif // RNNEXPORT_LIB_CONVERSION_RNNXTOLINALG_LOWERING_H
