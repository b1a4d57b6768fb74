#include "Lowering.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::rnnx;

Value Emitter::index(int64_t value) {
  return arith::ConstantIndexOp::create(*this, value);
}

Value Emitter::size(Value tensor, int64_t axis) {
  return emit<tensor::DimOp>(tensor, axis);
}

SmallVector<Value> Emitter::sizes(Value tensor) {
  return getValueOrCreateConstantIndexOp(*this, getLoc(), mixedSizes(tensor));
}

SmallVector<OpFoldResult> Emitter::mixedSizes(Value tensor) {
  return tensor::getMixedSizes(*this, getLoc(), tensor);
}

SmallVector<OpFoldResult> Emitter::resultSizes() {
  ReifiedRankedShapedTypeDims shapes;
  if (failed(reifyResultShapes(*this, source, shapes)))
    llvm::report_fatal_error("the sizes of this op depend on its elements");
  return shapes.front();
}

Value Emitter::castTo(Type type, Value tensor) {
  return tensor.getType() == type ? tensor : emit<tensor::CastOp>(type, tensor);
}

Value Emitter::extractIndex(Value tensor, ValueRange position) {
  return emit<arith::IndexCastOp>(getIndexType(),
                                  emit<tensor::ExtractOp>(tensor, position));
}

Value Emitter::empty(ArrayRef<OpFoldResult> sizes, Type element) {
  return tensor::EmptyOp::create(*this, sizes, element);
}

Value Emitter::emptyResult(unsigned number) {
  return empty(resultSizes(),
               typeOf(source->getResult(number)).getElementType());
}

Value Emitter::fill(Value scalar, Value destination) {
  return linalg::FillOp::create(*this, scalar, destination).getResult(0);
}

Value Emitter::insertSlice(Value piece, Value destination,
                           ArrayRef<OpFoldResult> offsets) {
  SmallVector<OpFoldResult> strides(offsets.size(), getIndexAttr(1));
  return emit<tensor::InsertSliceOp>(piece, destination, offsets,
                                     mixedSizes(piece), strides);
}

/// Groups `axis` with the next of `rank` axes, and leaves the others alone.
static SmallVector<ReassociationIndices> pairAt(int64_t axis, int64_t rank) {
  SmallVector<ReassociationIndices> groups(rank - 1);
  for (int64_t k : llvm::seq(rank))
    groups[k <= axis ? k : k - 1].push_back(k);
  return groups;
}

Value Emitter::splitAxis(Value tensor, int64_t axis, int64_t outer) {
  RankedTensorType type = typeOf(tensor);
  SmallVector<OpFoldResult> sizes = mixedSizes(tensor);
  sizes[axis] = getIndexAttr(type.getDimSize(axis) / outer);
  sizes.insert(sizes.begin() + axis, getIndexAttr(outer));
  return emit<tensor::ExpandShapeOp>(
      type.clone(decomposeMixedValues(sizes).first), tensor,
      pairAt(axis, type.getRank() + 1), sizes);
}

Value Emitter::mergeAxes(Value tensor, int64_t axis) {
  return emit<tensor::CollapseShapeOp>(tensor,
                                       pairAt(axis, typeOf(tensor).getRank()));
}

Value Emitter::withStaticAxis(Value tensor, int64_t axis, int64_t size) {
  return castTo(withSize(typeOf(tensor), axis, size), tensor);
}

Value Emitter::sliceAxis(Value tensor, int64_t axis, OpFoldResult offset,
                         OpFoldResult size) {
  SmallVector<OpFoldResult> sizes = mixedSizes(tensor);
  SmallVector<OpFoldResult> offsets(sizes.size(), getIndexAttr(0));
  SmallVector<OpFoldResult> strides(sizes.size(), getIndexAttr(1));
  offsets[axis] = offset;
  sizes[axis] = size;
  return emit<tensor::ExtractSliceOp>(tensor, offsets, sizes, strides);
}

SmallVector<AffineExpr> Emitter::dims(int64_t count, int64_t first) {
  return llvm::map_to_vector(llvm::seq(first, first + count),
                             [&](int64_t k) { return getAffineDimExpr(k); });
}

Value Emitter::generic(ArrayRef<Indexed> inputs, const Indexed &output,
                       int64_t loops, Body body) {
  SmallVector<Value> tensors;
  SmallVector<AffineMap> maps;
  for (const Indexed &input : inputs) {
    tensors.push_back(input.tensor);
    maps.push_back(AffineMap::get(loops, 0, input.position, getContext()));
  }
  maps.push_back(AffineMap::get(loops, 0, output.position, getContext()));
  auto iterators = llvm::map_to_vector(llvm::seq(loops), [&](int64_t loop) {
    return maps.back().isFunctionOfDim(loop) ? utils::IteratorType::parallel
                                             : utils::IteratorType::reduction;
  });
  // The callback's builder is this one, moved into the body.
  return linalg::GenericOp::create(
             *this, output.tensor.getType(), tensors, output.tensor, maps,
             iterators,
             [&](OpBuilder &, Location, ValueRange elements) {
               linalg::YieldOp::create(*this, body(elements));
             })
      .getResult(0);
}

Value Emitter::map(ArrayRef<Indexed> inputs, Value destination, Body body) {
  int64_t rank = typeOf(destination).getRank();
  return generic(inputs, {destination, dims(rank)}, rank, body);
}

ValueRange Emitter::mapMany(ArrayRef<Indexed> inputs,
                            ArrayRef<OpFoldResult> sizes, Type element,
                            size_t count, ManyBody body) {
  SmallVector<Value> tensors;
  SmallVector<AffineMap> maps;
  for (const Indexed &input : inputs) {
    tensors.push_back(input.tensor);
    maps.push_back(
        AffineMap::get(sizes.size(), 0, input.position, getContext()));
  }
  maps.append(count, getMultiDimIdentityMap(sizes.size()));
  SmallVector<Value> outputs(count, empty(sizes, element));
  SmallVector<utils::IteratorType> loops(sizes.size(),
                                         utils::IteratorType::parallel);
  return linalg::GenericOp::create(
             *this, ValueRange(outputs).getTypes(), tensors, outputs, maps,
             loops,
             [&](OpBuilder &, Location, ValueRange elements) {
               linalg::YieldOp::create(*this, body(elements.drop_back(count)));
             })
      .getResults();
}

Value Emitter::interleave(ValueRange pieces) {
  SmallVector<OpFoldResult> sizes = mixedSizes(pieces.front());
  auto rank = static_cast<int64_t>(sizes.size());
  sizes.push_back(getIndexAttr(static_cast<int64_t>(pieces.size())));
  auto inputs = llvm::map_to_vector(
      pieces, [&](Value piece) { return Indexed{piece, dims(rank)}; });
  Type element = getElementTypeOrSelf(pieces.front());
  return map(inputs, empty(sizes, element), [&](ValueRange elements) {
    Value place = linalg::IndexOp::create(*this, rank), chosen = elements[0];
    for (int64_t k :
         llvm::seq<int64_t>(1, static_cast<int64_t>(elements.size())))
      chosen = emit<arith::SelectOp>(
          emit<arith::CmpIOp>(arith::CmpIPredicate::eq, place, index(k)),
          elements[k], chosen);
    return chosen;
  });
}

Value Emitter::copy(const Indexed &input, Value destination) {
  return map(input, destination,
             [](ValueRange elements) { return elements.front(); });
}

SmallVector<Value> Emitter::iteration(int64_t count) {
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t loop) -> Value {
    return linalg::IndexOp::create(*this, loop);
  });
}

Value Emitter::loop(ValueRange counts, Value initial, LoopBody body) {
  SmallVector<Value> zeros(counts.size(), index(0));
  SmallVector<Value> ones(counts.size(), index(1));
  return scf::buildLoopNest(*this, getLoc(), zeros, counts, ones, initial,
                            [&](OpBuilder &, Location, ValueRange position,
                                ValueRange carried) -> scf::ValueVector {
                              return {body(position, carried.front())};
                            })
      .results.front();
}

static arith::AtomicRMWKind kindOf(Combination combination, Type type) {
  using Kind = arith::AtomicRMWKind;
  bool isFloat = isa<FloatType>(type);
  bool isUnsigned = combination.isUnsigned || type.isInteger(1);
  switch (combination.combiner) {
  case Combiner::Add:
    return isFloat ? Kind::addf : Kind::addi;
  case Combiner::Mul:
    return isFloat ? Kind::mulf : Kind::muli;
  case Combiner::Max:
    if (isFloat)
      return Kind::maximumf;
    return isUnsigned ? Kind::maxu : Kind::maxs;
  case Combiner::Min:
    if (isFloat)
      return Kind::minimumf;
    return isUnsigned ? Kind::minu : Kind::mins;
  }
  llvm_unreachable("unknown combiner");
}

Value Emitter::neutral(Combination combination, Type type) {
  return arith::getIdentityValue(kindOf(combination, type), type, *this,
                                 getLoc());
}

Value Emitter::combine(Combination combination, Value lhs, Value rhs) {
  return arith::getReductionOp(kindOf(combination, lhs.getType()), *this,
                               getLoc(), lhs, rhs);
}
