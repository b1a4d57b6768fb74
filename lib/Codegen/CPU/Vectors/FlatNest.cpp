#include "FlatNest.h"

#include "Analysis/Effects.h"
#include "Analysis/Layout.h"
#include "Analysis/LoopNest.h"
#include "BodyVectorizer.h"
#include "Codegen/CPU/SubnormalMarks.h"
#include "Dialect/Abi/IR/Abi.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnnexport;

bool FlatNest::canDescribe(linalg::LinalgOp op) {
  SmallVector<unsigned> parallel, reduction;
  op.getParallelDims(parallel);
  op.getReductionDims(reduction);
  return hasFixedStrides(op) && ownsOutputs(op, parallel, reduction) &&
         BodyVectorizer::canVectorize(*op.getBlock());
}

static FlatAccess describeAccess(ImplicitLocOpBuilder &builder, Value operand,
                                 AffineMap map, bool isRead) {
  Index zero(builder, 0);
  FlatAccess access{operand, zero, SmallVector<Index>(map.getNumDims(), zero),
                    isRead};
  if (access.isScalar())
    return access;
  FlatBuffer buffer = FlatBuffer::of(builder, operand);
  access.elements = buffer.elements;
  access.offset = buffer.offset;
  addLoopStrides<Index>(map, buffer.strides, access.offset, access.strides);
  return access;
}

/// The memory that a view looks into, and where it begins there.
static std::pair<Value, Polynomial> originOf(Value view) {
  Layouts layouts;
  auto part = view.getDefiningOp<memref::ReinterpretCastOp>();
  if (!part) {
    Layout layout = layouts.of(view);
    return {layout.root, layout.offset};
  }
  OpFoldResult offset = part.getMixedOffsets().front();
  auto start = dyn_cast<Value>(offset);
  auto sum = start ? start.getDefiningOp<arith::AddIOp>() : nullptr;
  return {part.getSource(),
          sum ? layouts.number(sum.getLhs()) + layouts.number(sum.getRhs())
              : layouts.number(offset)};
}

/// Operands that lie a constant apart take one address between them. LLVM would
/// keep one for each, and there are not that many registers.
static void shareAddresses(linalg::LinalgOp op,
                           MutableArrayRef<FlatAccess> accesses) {
  DenseMap<Value, std::pair<Polynomial, const FlatAccess *>> leaders;
  for (auto [operand, access] : llvm::zip(op->getOpOperands(), accesses)) {
    if (access.isScalar() ||
        !op.getMatchingIndexingMap(&operand).isProjectedPermutation())
      continue;
    auto [root, offset] = originOf(operand.get());
    auto [start, leader] =
        leaders.try_emplace(root, offset, &access).first->second;
    if (std::optional<int64_t> gap = (offset + start * -1).constant()) {
      access.elements = leader->elements;
      access.offset = leader->offset;
      access.displacement = *gap;
    }
  }
}

/// Whether all operands are dense and are walked alike, or not at all, so that
/// one loop can stand for all.
static bool walksInStep(linalg::LinalgOp op) {
  return op.getNumLoops() > 1 && !op.hasIndexSemantics() &&
         llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
           AffineMap map = op.getMatchingIndexingMap(&operand);
           if (map.isConstant())
             return op.isDpsInput(&operand);
           return map.isIdentity() && cast<MemRefType>(operand.get().getType())
                                          .getLayout()
                                          .isIdentity();
         });
}

static void mergeLoops(FlatNest &nest) {
  Index total = nest.sizes.front();
  for (Index size : llvm::drop_begin(nest.sizes))
    total = total * size;
  nest.sizes = {total};
  nest.parallelLoops = {0};
  for (FlatAccess &access : nest.accesses)
    access.strides = {access.strides.back()};
}

/// Joins each loop with the one inside it where every operand runs on. The
/// outer one stays, with a single trip.
static void joinRuns(FlatNest &nest, ArrayRef<unsigned> loops,
                     int64_t wholeRegisters) {
  std::optional<unsigned> inner;
  for (unsigned outer : llvm::reverse(loops)) {
    if (nest.staticSize(outer) == 1)
      continue;
    std::optional<int64_t> size =
        inner ? nest.staticSize(*inner) : std::nullopt;
    auto runsOn = [&](const FlatAccess &access) {
      auto step = getConstantIntValue(access.strides[*inner].folded());
      return step &&
             isConstantIntValue(access.strides[outer].folded(), *step * *size);
    };
    if (!size || *size % wholeRegisters == 0 ||
        !llvm::all_of(nest.accesses, runsOn)) {
      inner = outer;
      continue;
    }
    nest.sizes[*inner] = nest.sizes[outer] * *size;
    nest.sizes[outer] = nest.sizes[outer].constant(1);
  }
}

/// Keeps the outer loops from counting through the rows of an empty tensor.
static void skipIfEmpty(FlatNest &nest) {
  SmallVector<Index *> dynamic;
  for (Index &size : nest.sizes)
    if (!getConstantIntValue(size.folded()))
      dynamic.push_back(&size);
  if (dynamic.size() < 2)
    return;
  Index runs = dynamic.front()->constant(1);
  for (Index *size : dynamic)
    runs = runs.min(*size);
  runs = runs.max(runs.constant(0));
  for (Index *size : dynamic)
    *size = *size * runs;
}

FlatNest FlatNest::describe(ImplicitLocOpBuilder &builder, linalg::LinalgOp op,
                            const std::optional<Start> &start) {
  FlatNest nest;
  nest.body = op.getBlock();
  nest.combiner = findCombiner(op);
  SmallVector<OpFoldResult> dims =
      op.createFlatListOfOperandDims(builder, op.getLoc());
  for (auto [size, source] : llvm::zip(op.getStaticLoopRanges(),
                                       op.getShapesToLoopsMap().getResults()))
    nest.sizes.push_back(
        ShapedType::isStatic(size)
            ? Index(builder, size)
            : Index(builder, dims[cast<AffineDimExpr>(source).getPosition()]));
  op.getParallelDims(nest.parallelLoops);
  op.getReductionDims(nest.reductionLoops);
  for (OpOperand &operand : op->getOpOperands())
    nest.accesses.push_back(describeAccess(
        builder, operand.get(), op.getMatchingIndexingMap(&operand),
        op.payloadUsesValueFromOperand(&operand)));
  // It is among the others while loops are joined.
  if (start)
    nest.accesses.push_back(
        describeAccess(builder, start->source, start->map, /*isRead=*/true));
  nest.areOutputsApart = op->hasAttr(kOutputsApart);
  nest.outputCount = op.getNumDpsInits();
  if (nest.hasManyOutputs())
    shareAddresses(op, nest.accesses);

  // Rows that fill whole registers are better left apart: they need no tail.
  constexpr int64_t kWidestRegister = 16;
  if (walksInStep(op) &&
      getConstantIntValue(nest.sizes.back().folded()).value_or(1) %
              kWidestRegister !=
          0)
    mergeLoops(nest);
  if (!op.hasIndexSemantics()) {
    joinRuns(nest, nest.parallelLoops, kWidestRegister);
    joinRuns(nest, nest.reductionLoops, INT64_MAX);
  }
  if (start)
    nest.initial = nest.accesses.pop_back_val();
  nest.starts.assign(nest.sizes.size(), Index(builder, 0));
  skipIfEmpty(nest);
  return nest;
}

bool rnnexport::isTranscendental(Operation &op) {
  return isa<math::AtanOp, math::Atan2Op, math::Log2Op, math::Log10Op,
             math::CosOp, math::ErfOp, math::ErfcOp, math::ExpOp, math::ExpM1Op,
             math::LogOp, math::Log1pOp, math::PowFOp, math::SinOp,
             math::TanhOp>(op);
}

int64_t rnnexport::bodyCost(Block &body) {
  int64_t cost = 0;
  for (Operation &op : body.without_terminator())
    cost += isTranscendental(op) ? 12 : 1;
  return cost;
}

bool FlatAccess::isDenseAlong(unsigned loop) const {
  OpFoldResult stride = strides[loop].folded();
  return isZeroInteger(stride) || isOneInteger(stride);
}

Index FlatAccess::offsetAt(ArrayRef<Index> positions) const {
  Index sum = offset;
  for (auto [stride, position] : llvm::zip(strides, positions))
    sum = sum + stride * position;
  return sum + displacement;
}

FlatNest FlatNest::slice(unsigned loop, Index begin, Index end) const {
  FlatNest part = *this;
  part.sizes[loop] = end - begin;
  part.starts[loop] = starts[loop] + begin;
  for (FlatAccess &access : part.accesses)
    access.offset = access.offset + access.strides[loop] * begin;
  return part;
}

std::optional<int64_t> FlatNest::staticSize(unsigned loop) const {
  return getConstantIntValue(sizes[loop].folded());
}

bool rnnexport::suitsVectors(Block &body, rnnabi::TargetAttr target) {
  auto keepsSubnormals = [](Operation &op) {
    return op.hasAttr(kKeepsSubnormals);
  };
  return !target.getLacksVectors() &&
         (target.getSubnormals() != rnnabi::Subnormals::ScalarOnly ||
          llvm::none_of(body, keepsSubnormals));
}

int64_t FlatNest::lanes(rnnabi::TargetAttr target) const {
  if (!suitsVectors(*body, target))
    return 1;
  bool isWide = llvm::any_of(body->getArgumentTypes(), [](Type type) {
    return type.isF64() || type.isInteger(64);
  });
  return target.getVectorBits() / (isWide ? 64 : 32);
}
