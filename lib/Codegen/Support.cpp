#include "Support.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::rnnexport;

LogicalResult rnnexport::resolveTarget(Operation *op, StringRef name,
                                       CpuTarget &target) {
  if (llvm::Error error = CpuTarget::fromName(name).moveInto(target))
    return emitError(op->getLoc(), llvm::toString(std::move(error)));
  return success();
}

Index::Index(ImplicitLocOpBuilder &builder, OpFoldResult value)
    : builder(&builder),
      value(getValueOrCreateConstantIndexOp(builder, builder.getLoc(), value)) {
}

Index::Index(ImplicitLocOpBuilder &builder, int64_t value)
    : Index(builder, builder.getIndexAttr(value)) {}

OpFoldResult Index::folded() const { return getAsOpFoldResult(value); }

template <typename OpT>
Index Index::apply(Value other) const {
  return {*builder, builder->createOrFold<OpT>(value, other)};
}

Index Index::operator+(Value other) const {
  return apply<arith::AddIOp>(other);
}
Index Index::operator-(Value other) const {
  return apply<arith::SubIOp>(other);
}
Index Index::operator*(Value other) const {
  return apply<arith::MulIOp>(other);
}
Index Index::operator/(Value other) const {
  return apply<arith::DivUIOp>(other);
}
Index Index::ceilDiv(Value other) const { return (*this + other - 1) / other; }
Index Index::min(Value other) const { return apply<arith::MinSIOp>(other); }
Index Index::max(Value other) const { return apply<arith::MaxSIOp>(other); }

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

Value rnnexport::buildMultiplyAdd(ImplicitLocOpBuilder &builder,
                                  const CpuTarget &target, Value a, Value b,
                                  Value c) {
  if (target.hasFma)
    return math::FmaOp::create(builder, a, b, c);
  return arith::AddFOp::create(builder, arith::MulFOp::create(builder, a, b),
                               c);
}

std::string rnnexport::bytesOf(DenseElementsAttr elements) {
  std::string bytes;
  if (elements.getElementType().isInteger(1)) {
    llvm::append_range(bytes, elements.getValues<bool>());
    return bytes;
  }
  ArrayRef<char> raw = elements.getRawData();
  for (int64_t n = elements.isSplat() ? elements.size() : 1; n > 0; --n)
    bytes.append(raw.data(), raw.size());
  return bytes;
}
