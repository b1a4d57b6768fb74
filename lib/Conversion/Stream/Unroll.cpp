#include "Prepare.h"

#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// Each trip gets code and state of its own.
constexpr int64_t kMostTrips = 32, kMostOps = 4096;

/// What the loop promised of the values that it carries.
static void assertSameSizes(OpBuilder &builder, LoopForOp loop,
                            ValueRange before, ValueRange after) {
  auto carrier = cast<CarryingLoopOpInterface>(*loop);
  Location loc = loop.getLoc();
  for (auto [position, old, next] : llvm::enumerate(before, after)) {
    auto type = dyn_cast<RankedTensorType>(old.getType());
    if (!type || carrier.mayResize(position))
      continue;
    for (int64_t axis : llvm::seq(type.getRank()))
      if (type.isDynamicDim(axis))
        assertSize(builder, loc, sizeOf(builder, loc, next, axis),
                   sizeOf(builder, loc, old, axis),
                   "the size of a carried value");
  }
}

bool stream::unroll(LoopForOp loop) {
  std::optional<int64_t> trips = getConstantIntValue(loop.getTripCount());
  int64_t ops = 0;
  loop.getBody().walk([&](Operation *) { ++ops; });
  if (!trips || *trips < 0 || *trips > kMostTrips || *trips * ops > kMostOps ||
      loop.getProceed() || !loop.getPrefixes().empty())
    return false;
  OpBuilder builder(loop);
  SmallVector<Value> carried(loop.getInits());
  for (int64_t trip : llvm::seq(*trips)) {
    IRMapping copies;
    copies.map(loop.getIteration(),
               arith::ConstantIndexOp::create(builder, loop.getLoc(), trip));
    copies.map(loop.getRegionIterArgs(), carried);
    for (Operation &op : loop.getBody().front().without_terminator())
      builder.clone(op, copies);
    SmallVector<Value> next =
        llvm::map_to_vector(loop.getContinue().getCarried(), [&](Value value) {
          return copies.lookupOrDefault(value);
        });
    assertSameSizes(builder, loop, carried, next);
    carried = std::move(next);
  }
  loop.replaceAllUsesWith(carried);
  loop.erase();
  return true;
}
