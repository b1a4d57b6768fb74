// Parts that lie in separate tensors fill whole vectors, and a part that
// nothing reads is never computed. So no later pass knows of complex numbers.

#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_SPLITCOMPLEX
#include "rnnexport/Conversion/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using rnnx::partType;

static bool isComplex(Type type) { return static_cast<bool>(partType(type)); }

/// How many values these become.
static int32_t countParts(TypeRange types) {
  return static_cast<int32_t>(types.size() + llvm::count_if(types, isComplex));
}

static bool onlyMoves(Operation *op) {
  return rnnx::treatsPartsAlike(op) ||
         isa<arith::SelectOp, tensor::CastOp, tensor::CollapseShapeOp,
             tensor::ConcatOp, tensor::DimOp, tensor::EmptyOp,
             tensor::ExpandShapeOp, tensor::ExtractOp, tensor::ExtractSliceOp,
             tensor::FromElementsOp, tensor::InsertOp, tensor::InsertSliceOp,
             tensor::SplatOp>(op);
}

static bool onlyHandsOn(Operation *op) {
  return isa<CondOp, ConditionOp, ContinueOp, LoopForOp, WhileOp, YieldOp,
             scf::ConditionOp, scf::ForOp, scf::IfOp, scf::WhileOp,
             scf::YieldOp>(op);
}

static DenseI64ArrayAttr positionsOfParts(DenseI64ArrayAttr positions,
                                          TypeRange types) {
  SmallVector<int64_t> moved;
  for (int64_t position : positions.asArrayRef())
    llvm::append_range(moved,
                       llvm::seq(countParts(types.take_front(position)),
                                 countParts(types.take_front(position + 1))));
  return DenseI64ArrayAttr::get(positions.getContext(), moved);
}

/// Those of an op that hands values on, once it takes each complex one as two.
static NamedAttrList attributesForParts(Operation *op) {
  Builder builder(op);
  NamedAttrList attributes(op->getAttrDictionary());
  StringRef segmentsName = LoopForOp::getOperandSegmentSizeAttr();
  if (auto old = op->getAttrOfType<DenseI32ArrayAttr>(segmentsName)) {
    TypeRange rest(op->getOperands());
    auto lengths = llvm::map_to_vector(old.asArrayRef(), [&](int32_t length) {
      return countParts(
          std::exchange(rest, rest.drop_front(length)).take_front(length));
    });
    attributes.set(segmentsName, builder.getDenseI32ArrayAttr(lengths));
  }
  auto moveResizes = [&](auto loop) {
    if (loop && loop.getResizesAttr())
      attributes.set(
          loop.getResizesAttrName(),
          positionsOfParts(loop.getResizesAttr(), TypeRange(loop.getInits())));
  };
  moveResizes(dyn_cast<WhileOp>(op));
  moveResizes(dyn_cast<LoopForOp>(op));
  if (auto loop = dyn_cast<LoopForOp>(op)) {
    SmallVector<int64_t> axes;
    for (auto [axis, prefix] : llvm::zip(loop.getAxes(), loop.getPrefixes()))
      axes.append(countParts(prefix.getType()), axis);
    attributes.set(loop.getAxesAttrName(), builder.getDenseI64ArrayAttr(axes));
  }
  return attributes;
}

namespace {
class Splitter {
public:
  LogicalResult splitWithin(Operation *parent);
  void eraseOriginals();

private:
  LogicalResult split(Operation *op);
  LogicalResult splitConstant(arith::ConstantOp op);
  void repeatForEachPart(Operation *op);
  Operation *handOnBothParts(Operation *op);
  void record(Value whole, ValueRange both);

  /// Each complex value's real part, and its imaginary one.
  std::array<IRMapping, 2> parts;
  SmallVector<Operation *> oldOps;
  SmallVector<BlockArgument> oldArguments;
};
} // namespace

void Splitter::record(Value whole, ValueRange both) {
  if (!isComplex(whole.getType()))
    return whole.replaceAllUsesWith(both.front());
  for (auto [mapping, part] : llvm::zip(parts, both))
    mapping.map(whole, part);
}

LogicalResult Splitter::splitConstant(arith::ConstantOp op) {
  auto numbers = dyn_cast<DenseElementsAttr>(op.getValue());
  auto type = cast<ShapedType>(partType(op.getType()));
  if (!numbers || !isa<FloatType>(type.getElementType()))
    return op.emitError("a complex constant must be dense, and of floats");
  std::array<SmallVector<APFloat>, 2> elements;
  for (const auto &number : numbers.getValues<std::complex<APFloat>>()) {
    elements[0].push_back(number.real());
    elements[1].push_back(number.imag());
    if (numbers.isSplat())
      break;
  }
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  record(op, llvm::map_to_vector(elements, [&](ArrayRef<APFloat> own) -> Value {
           return arith::ConstantOp::create(builder,
                                            DenseElementsAttr::get(type, own));
         }));
  return success();
}

void Splitter::repeatForEachPart(Operation *op) {
  OpBuilder builder(op);
  SmallVector<Value> both;
  for (const IRMapping &mapping : parts) {
    Operation *copy = builder.clone(*op);
    for (OpOperand &operand : copy->getOpOperands())
      operand.set(mapping.lookupOrDefault(operand.get()));
    both.push_back(copy->getResult(0));
    if (Type part = partType(both.back().getType()))
      both.back().setType(part);
  }
  record(op->getResult(0), both);
}

Operation *Splitter::handOnBothParts(Operation *op) {
  OperationState state(op->getLoc(), op->getName());
  state.attributes = attributesForParts(op);
  for (Value operand : op->getOperands())
    for (int32_t part : llvm::seq(countParts(operand.getType())))
      state.addOperands(parts[part].lookupOrDefault(operand));
  for (Type type : op->getResultTypes())
    state.types.append(countParts(type),
                       isComplex(type) ? partType(type) : type);
  for (Region &region : op->getRegions()) {
    for (BlockArgument whole : llvm::to_vector(region.getArguments())) {
      if (!isComplex(whole.getType()))
        continue;
      auto insert = [&](unsigned step) -> Value {
        return region.insertArgument(whole.getArgNumber() + step,
                                     partType(whole.getType()), whole.getLoc());
      };
      record(whole, {insert(1), insert(2)});
      oldArguments.push_back(whole);
    }
    state.addRegion()->takeBody(region);
  }
  Operation *wider = OpBuilder(op).create(state);
  ValueRange rest = wider->getResults();
  for (Value result : op->getResults()) {
    int32_t count = countParts(result.getType());
    record(result,
           std::exchange(rest, rest.drop_front(count)).take_front(count));
  }
  return wider;
}

LogicalResult Splitter::split(Operation *op) {
  bool takesComplex = llvm::any_of(op->getOperandTypes(), isComplex);
  if (!takesComplex && llvm::none_of(op->getResultTypes(), isComplex))
    return splitWithin(op);
  oldOps.push_back(op);
  if (onlyHandsOn(op))
    return splitWithin(handOnBothParts(op));
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return splitConstant(constant);
  if (isa<rnnx::ComplexOp>(op)) {
    record(op->getResult(0), op->getOperands());
  } else if (isa<rnnx::PartsOp>(op)) {
    for (auto [mapping, result] : llvm::zip(parts, op->getResults()))
      result.replaceAllUsesWith(mapping.lookup(op->getOperand(0)));
  } else if (onlyMoves(op)) {
    repeatForEachPart(op);
  } else {
    return emitError(op->getLoc())
           << "complex numbers are not supported in " << op->getName()
           << "; use rnnx.parts and rnnx.complex around it";
  }
  return success();
}

LogicalResult Splitter::splitWithin(Operation *parent) {
  for (Region &region : parent->getRegions())
    for (Block &block : region) {
      for (BlockArgument argument : block.getArguments())
        if (isComplex(argument.getType()) && !parts[0].contains(argument))
          return emitError(argument.getLoc())
                 << "a complex argument is not supported; give it a real type "
                 << "with a last axis of 2, and rnnexport.dtype";
      for (Operation &op : llvm::make_early_inc_range(block))
        if (failed(split(&op)))
          return failure();
    }
  return success();
}

void Splitter::eraseOriginals() {
  for (Operation *op : llvm::reverse(oldOps))
    op->erase();
  for (BlockArgument argument : oldArguments)
    argument.getOwner()->eraseArgument(argument.getArgNumber());
}

namespace {
struct SplitComplex : rnnexport::impl::SplitComplexBase<SplitComplex> {
  void runOnOperation() override {
    Splitter splitter;
    if (failed(splitter.splitWithin(getOperation())))
      return signalPassFailure();
    splitter.eraseOriginals();
  }
};
} // namespace
