#include "Builders.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::rnnexport;

SmallVector<Value> rnnexport::buildLoop(ImplicitLocOpBuilder &builder,
                                        Value begin, Value end, int64_t step,
                                        ValueRange inits, LoopBody body) {
  auto loop = scf::ForOp::create(builder, begin, end, Index(builder, step),
                                 inits, [](OpBuilder &, auto...) {});
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(builder, body(Index(builder, loop.getInductionVar()),
                                     loop.getRegionIterArgs()));
  return loop.getResults();
}

void rnnexport::buildLoop(ImplicitLocOpBuilder &builder, Value begin, Value end,
                          int64_t step, function_ref<void(Index)> body) {
  buildLoop(builder, begin, end, step, {}, [&](Index position, ValueRange) {
    body(position);
    return SmallVector<Value>();
  });
}

void rnnexport::buildIf(ImplicitLocOpBuilder &builder, Value condition,
                        function_ref<void()> then,
                        function_ref<void()> otherwise) {
  auto branch =
      scf::IfOp::create(builder, condition, static_cast<bool>(otherwise));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  then();
  if (!otherwise)
    return;
  builder.setInsertionPointToStart(branch.elseBlock());
  otherwise();
}

Value rnnexport::buildElementwise(ImplicitLocOpBuilder &builder,
                                  ValueRange inputs, ArrayRef<AffineMap> maps,
                                  Value out,
                                  function_ref<Value(ValueRange)> body) {
  int64_t rank = cast<ShapedType>(out.getType()).getRank();
  auto allMaps = llvm::to_vector(maps);
  allMaps.push_back(builder.getMultiDimIdentityMap(rank));
  SmallVector<utils::IteratorType> loops(rank, utils::IteratorType::parallel);
  auto buildBody = [&](OpBuilder &nested, Location, ValueRange elements) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(nested.getInsertionBlock());
    linalg::YieldOp::create(builder, body(elements.drop_back()));
  };
  return linalg::GenericOp::create(builder, out.getType(), inputs, out, allMaps,
                                   loops, buildBody)
      .getResult(0);
}
