#include "BodyVectorizer.h"

#include "Support/Builders.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::rnnexport;
using Kind = Lanes::Kind;

FlatBuffer FlatBuffer::of(ImplicitLocOpBuilder &builder, Value buffer) {
  auto layout = memref::ExtractStridedMetadataOp::create(builder, buffer);
  auto type =
      MemRefType::get(ShapedType::kDynamic, getElementTypeOrSelf(buffer));
  // Nothing reads the size: the loops stay within the original's bounds.
  OpFoldResult unbounded =
      Value(Index(builder, std::numeric_limits<int64_t>::max()));
  Value elements = memref::ReinterpretCastOp::create(
      builder, type, layout.getBaseBuffer(), builder.getIndexAttr(0), unbounded,
      OpFoldResult(builder.getIndexAttr(1)));
  return {elements, Index(builder, layout.getConstifiedMixedOffset()),
          llvm::map_to_vector(
              layout.getConstifiedMixedStrides(),
              [&](OpFoldResult stride) { return Index(builder, stride); })};
}

bool BodyVectorizer::canVectorize(Operation &op) {
  return op.getNumResults() == 1 && (op.hasTrait<OpTrait::Vectorizable>() ||
                                     isa<linalg::IndexOp, memref::LoadOp,
                                         memref::DimOp, arith::ConstantOp>(op));
}

bool BodyVectorizer::canVectorize(Block &body) {
  return llvm::all_of(body.without_terminator(),
                      [](Operation &op) { return canVectorize(op); });
}

/// LLVM packs a vector of booleans into bits, but a buffer gives each a byte.
static bool isContiguous(Value elements, Index stride) {
  return isOneInteger(stride.folded()) &&
         !getElementTypeOrSelf(elements).isInteger(1);
}

Value BodyVectorizer::assemble(Type element,
                               function_ref<Value(int64_t)> lane) {
  return vector::FromElementsOp::create(
      builder, VectorType::get(width, element),
      llvm::map_to_vector(llvm::seq(width), lane));
}

Value BodyVectorizer::loadSpaced(Value elements, Index offset, int64_t stride) {
  auto type = VectorType::get(width, getElementTypeOrSelf(elements));
  Value picked;
  for (int64_t part : llvm::seq(stride)) {
    // The last load ends at the last element that is wanted.
    int64_t first = std::min(part * width, (width - 1) * stride + 1 - width);
    Value loaded =
        vector::LoadOp::create(builder, type, elements, Value(offset + first));
    auto mask = llvm::map_to_vector(llvm::seq(width), [&](int64_t lane) {
      int64_t place = lane * stride - first;
      return place >= 0 && place < width ? width + place : lane;
    });
    picked = vector::ShuffleOp::create(builder, picked ? picked : loaded,
                                       loaded, mask);
  }
  return picked;
}

Lanes BodyVectorizer::load(Value elements, Index offset, Index stride) {
  auto loadLane = [&](int64_t lane) -> Value {
    return memref::LoadOp::create(builder, elements,
                                  Value(offset + stride * lane));
  };
  if (width == 1 || isZeroInteger(stride.folded()))
    return {loadLane(0), Kind::Uniform};
  Type element = getElementTypeOrSelf(elements);
  if (int64_t step = getConstantIntValue(stride.folded()).value_or(0);
      isShuffledStride(step) && width >= 4 && !element.isInteger(1))
    return {loadSpaced(elements, offset, step), Kind::Varying};
  if (getConstantIntValue(stride.folded()).value_or(0) < 0) {
    Value forward =
        load(elements, offset + stride * (width - 1), stride * -1).value;
    auto mask = llvm::to_vector(llvm::reverse(llvm::seq(width)));
    return {vector::ShuffleOp::create(builder, forward, forward, mask),
            Kind::Varying};
  }
  if (!isContiguous(elements, stride))
    return {assemble(element, loadLane), Kind::Varying};
  return {vector::LoadOp::create(builder, VectorType::get(width, element),
                                 elements, Value(offset)),
          Kind::Varying};
}

void BodyVectorizer::store(Value value, Value elements, Index offset,
                           Index stride) {
  if (width > 1 && isContiguous(elements, stride)) {
    vector::StoreOp::create(builder, value, elements, Value(offset));
    return;
  }
  for (int64_t lane : llvm::seq(width))
    memref::StoreOp::create(
        builder,
        width == 1 ? value : vector::ExtractOp::create(builder, value, lane),
        elements, Value(offset + stride * lane));
}

void BodyVectorizer::storeInterleaved(ValueRange vectors, Value elements,
                                      Index offset) {
  auto join = [&](Value low, Value high) -> Value {
    return vector::ShuffleOp::create(builder, low, high,
                                     llvm::to_vector(llvm::seq(2 * width)));
  };
  auto count = static_cast<int64_t>(vectors.size());
  auto mask = llvm::map_to_vector(llvm::seq(count * width), [&](int64_t place) {
    return place % count * width + place / count;
  });
  Value first = join(vectors[0], vectors[1]);
  Value rest = count > 2 ? join(vectors[2], vectors.back()) : first;
  vector::StoreOp::create(builder,
                          vector::ShuffleOp::create(builder, first, rest, mask),
                          elements, Value(offset));
}

Value BodyVectorizer::expand(Lanes lanes) {
  if (width == 1 || lanes.kind == Kind::Varying)
    return lanes.value;
  Type element = lanes.value.getType();
  auto type = VectorType::get(width, element);
  Value repeated = vector::BroadcastOp::create(builder, type, lanes.value);
  if (lanes.kind == Kind::Uniform)
    return repeated;
  auto counts = llvm::map_to_vector(llvm::seq(width), [&](int64_t lane) {
    return Attribute(builder.getIntegerAttr(element, lane));
  });
  Value added =
      arith::ConstantOp::create(builder, DenseElementsAttr::get(type, counts));
  if (lanes.step)
    added = arith::MulIOp::create(builder, added,
                                  expand({castTo(element, lanes.step)}));
  return arith::AddIOp::create(builder, repeated, added);
}

Value BodyVectorizer::castTo(Type type, Value integer) {
  return getValueOrCreateCastToIndexLike(builder, builder.getLoc(), type,
                                         integer);
}

/// One load from `offset` on, if a run-time test allows it.
Lanes BodyVectorizer::loadEither(Value isDense, Value elements, Index offset,
                                 function_ref<Value()> otherwise) {
  auto type = VectorType::get(width, getElementTypeOrSelf(elements));
  auto choice =
      scf::IfOp::create(builder, type, isDense, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(choice.thenBlock());
  scf::YieldOp::create(builder,
                       load(elements, offset, Index(builder, 1)).value);
  builder.setInsertionPointToStart(choice.elseBlock());
  scf::YieldOp::create(builder, otherwise());
  return {choice.getResult(0), Kind::Varying};
}

Lanes BodyVectorizer::lookup(Value value) const {
  return known.lookup_or(value, Lanes{value, Kind::Uniform});
}

BodyVectorizer::Place BodyVectorizer::locate(Value buffer, ValueRange indices) {
  FlatBuffer flat = FlatBuffer::of(builder, buffer);
  Place place{flat.elements, flat.offset, Index(builder, 0), {}};
  for (auto [index, axisStride] : llvm::zip(indices, flat.strides)) {
    Lanes position = lookup(index);
    if (position.kind == Kind::Varying)
      place.scattered.emplace_back(position.value, axisStride);
    else
      place.offset = place.offset + axisStride * position.value;
    if (position.step)
      place.stride =
          place.stride + axisStride * castTo(index.getType(), position.step);
    else if (position.kind == Kind::Counting)
      place.stride = place.stride + axisStride;
  }
  return place;
}

Index BodyVectorizer::offsetOfLane(const Place &place, int64_t lane) {
  Index own = place.offset + place.stride * lane;
  for (auto [positions, axisStride] : place.scattered)
    own =
        own + axisStride * vector::ExtractOp::create(builder, positions, lane);
  return own;
}

Value BodyVectorizer::buildIsDense(const Place &place) {
  if (width < 4 || !place.scattered.empty() ||
      getConstantIntValue(place.stride.folded()) ||
      getElementTypeOrSelf(place.elements).isInteger(1))
    return nullptr;
  return arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, place.stride,
                               Index(builder, 1));
}

/// Given a load for each lane, LLVM would keep a pointer for each, and advance
/// them all even on the path that needs only one.
Value BodyVectorizer::gatherEvenly(const Place &place) {
  auto type = VectorType::get(width, getElementTypeOrSelf(place.elements));
  Value offsets = expand({Index(builder, 0), Kind::Counting,
                          castTo(builder.getI64Type(), place.stride)});
  return vector::GatherOp::create(
      builder, type, place.elements, Value(place.offset), offsets,
      expand({arith::ConstantIntOp::create(builder, 1, 1)}),
      arith::ConstantOp::create(builder, builder.getZeroAttr(type)));
}

Lanes BodyVectorizer::gather(Operation *op) {
  auto read = cast<memref::LoadOp>(op);
  Place place = locate(read.getMemRef(), read.getIndices());
  if (Value isDense = buildIsDense(place))
    return loadEither(isDense, place.elements, place.offset,
                      [&] { return gatherEvenly(place); });
  if (place.scattered.empty())
    return load(place.elements, place.offset, place.stride);
  auto byLanes = [&] {
    return assemble(read.getType(), [&](int64_t lane) -> Value {
      return memref::LoadOp::create(builder, place.elements,
                                    Value(offsetOfLane(place, lane)));
    });
  };
  auto [positions, axisStride] = place.scattered.front();
  if (place.scattered.size() > 1 || !isZeroInteger(place.stride.folded()) ||
      !isContiguous(place.elements, axisStride) || width < 4)
    return {byLanes(), Kind::Varying};

  // Positions often just count, as those of a size that might have been
  // broadcast do.
  Value first = vector::ExtractOp::create(builder, positions, 0);
  Value counts = vector::ReductionOp::create(
      builder, vector::CombiningKind::AND,
      arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, positions,
                            expand({first, Kind::Counting})));
  return loadEither(counts, place.elements, place.offset + first, byLanes);
}

/// Lanes are written in order, so the last wins where two meet.
void BodyVectorizer::scatter(Operation *op) {
  auto write = cast<memref::StoreOp>(op);
  Place place = locate(write.getMemRef(), write.getIndices());
  Value lanes = expand(lookup(write.getValue()));
  auto writeLane = [&](OpFoldResult lane, Index offset) {
    memref::StoreOp::create(builder,
                            vector::ExtractOp::create(builder, lanes, lane),
                            place.elements, Value(offset));
  };
  Index one(builder, 1);
  if (Value isDense = buildIsDense(place))
    return buildIf(
        builder, isDense,
        [&] { store(lanes, place.elements, place.offset, one); },
        [&] {
          buildLoop(builder, one - 1, one * width, 1, [&](Index lane) {
            writeLane(Value(lane), place.offset + place.stride * lane);
          });
        });
  if (place.scattered.empty())
    return store(lanes, place.elements, place.offset, place.stride);
  for (int64_t lane : llvm::seq(width))
    writeLane(builder.getIndexAttr(lane), offsetOfLane(place, lane));
}

/// The kind of an op's result, if the op can stay scalar.
static Kind scalarKind(Operation *op, ArrayRef<Kind> operands) {
  auto count = [&](Kind kind) { return llvm::count(operands, kind); };
  if (count(Kind::Varying) > 0 || count(Kind::Counting) > 1)
    return Kind::Varying;
  if (count(Kind::Counting) == 0)
    return Kind::Uniform;
  Type type = op->getResult(0).getType();
  bool isWide = type.isIndex() || type.isInteger(64);
  bool keepsCounting =
      isa<arith::AddIOp>(op) ||
      (isa<arith::SubIOp>(op) && (isWide || operands[0] == Kind::Counting)) ||
      (isa<arith::IndexCastOp, arith::MulIOp>(op) && isWide);
  return keepsCounting ? Kind::Counting : Kind::Varying;
}

Lanes BodyVectorizer::widen(Operation *op) {
  Kind kind =
      scalarKind(op, llvm::map_to_vector(op->getOperands(), [&](Value operand) {
                   return lookup(operand).kind;
                 }));
  IRMapping operands;
  for (Value operand : op->getOperands())
    operands.map(operand, kind == Kind::Varying ? expand(lookup(operand))
                                                : lookup(operand).value);
  Value result = builder.clone(*op, operands)->getResult(0);
  if (kind == Kind::Varying)
    result.setType(VectorType::get(width, result.getType()));
  if (kind != Kind::Counting)
    return {result, kind};
  Lanes counting = lookup(op->getOperands().front()),
        other = lookup(op->getOperands().back());
  bool countsDown = isa<arith::SubIOp>(op) && other.kind == Kind::Counting;
  if (counting.kind != Kind::Counting)
    std::swap(counting, other);
  if (!isa<arith::MulIOp>(op) && !countsDown)
    return {result, kind, counting.step};
  Value step = countsDown ? arith::ConstantIntOp::create(builder, -1, 64)
                          : castTo(builder.getI64Type(), other.value);
  if (counting.step)
    step = builder.createOrFold<arith::MulIOp>(step, counting.step);
  return {result, kind, step};
}

SmallVector<Value> BodyVectorizer::run(Block &body, ArrayRef<Lanes> arguments,
                                       ArrayRef<Lanes> positions) {
  for (auto [argument, lanes] : llvm::zip(body.getArguments(), arguments))
    known[argument] = lanes;
  for (Operation &op : body.without_terminator()) {
    if (isa<memref::StoreOp>(op)) {
      scatter(&op);
      continue;
    }
    Lanes result;
    if (auto index = dyn_cast<linalg::IndexOp>(op))
      result = positions[index.getDim()];
    else
      result = isa<memref::LoadOp>(op) ? gather(&op) : widen(&op);
    known[op.getResult(0)] = result;
  }
  return llvm::map_to_vector(
      body.getTerminator()->getOperands(),
      [&](Value yielded) { return expand(lookup(yielded)); });
}
