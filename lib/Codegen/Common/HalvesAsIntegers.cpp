#include "HalvesAsIntegers.h"

#include "Support/Walks.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::rnnexport;

static bool holdsHalves(Type type) {
  return isa<Float16Type, BFloat16Type>(getElementTypeOrSelf(type));
}

namespace {
/// Converts scalars or vectors of one shape between f32 and a type of 16 bits.
struct HalfConversions {
  Value widen(Value half);
  /// Rounds to nearest, from f32 or f64.
  Value narrow(Value wide);

  Value roundToOdd(Value wide);
  Value float16BitsOf(Value magnitude);
  Value roundOff(Value bits, uint32_t count);

  Type lanesOf(Type element) const {
    auto vector = dyn_cast<VectorType>(halves);
    return vector ? vector.clone(element) : element;
  }
  Type floats() { return lanesOf(builder.getF32Type()); }
  Type words() { return lanesOf(builder.getI32Type()); }
  Value word(uint32_t number) {
    Attribute value = builder.getI32IntegerAttr(static_cast<int32_t>(number));
    if (auto vector = dyn_cast<VectorType>(words()))
      value = DenseElementsAttr::get(vector, value);
    return LLVM::ConstantOp::create(builder, words(), value);
  }
  Value asFloat(Value bits) {
    return LLVM::BitcastOp::create(builder, floats(), bits);
  }
  Value asWord(Value number) {
    return LLVM::BitcastOp::create(builder, words(), number);
  }
  template <typename OpT>
  Value apply(Value a, Value b) {
    return OpT::create(builder, a, b);
  }
  template <typename OpT>
  Value apply(Value a, uint32_t b) {
    return apply<OpT>(a, word(b));
  }
  Value ifBelow(Value bits, uint32_t limit, Value below, Value otherwise) {
    Value isBelow = LLVM::ICmpOp::create(builder, LLVM::ICmpPredicate::slt,
                                         bits, word(limit));
    return LLVM::SelectOp::create(builder, isBelow, below, otherwise);
  }

  /// Bits of f32. Those of a float16 lie `kShift` lower, and have less bias.
  static constexpr uint32_t kSign = 0x80000000, kInfinity = 0x7f800000,
                            kOneHalf = 0x3f000000, kShift = 13,
                            kMoreBias = (127 - 15) << 23;

  ImplicitLocOpBuilder builder;
  Type halves;
};
} // namespace

Value HalfConversions::widen(Value half) {
  Value bits = LLVM::ZExtOp::create(
      builder, words(),
      LLVM::BitcastOp::create(builder, lanesOf(builder.getI16Type()), half));
  Value high = apply<LLVM::ShlOp>(bits, 16);
  if (getElementTypeOrSelf(halves).isBF16())
    return asFloat(high);
  Value magnitude = apply<LLVM::AndOp>(bits, 0x7fff);
  Value moved = apply<LLVM::ShlOp>(magnitude, kShift);
  // The last place of 0.5 is worth as much as that of a subnormal float16.
  Value subnormal = asWord(
      apply<LLVM::FSubOp>(asFloat(apply<LLVM::OrOp>(magnitude, kOneHalf)),
                          asFloat(word(kOneHalf))));
  Value other = ifBelow(magnitude, 0x7c00, apply<LLVM::AddOp>(moved, kMoreBias),
                        apply<LLVM::OrOp>(moved, kInfinity));
  return asFloat(apply<LLVM::OrOp>(ifBelow(magnitude, 0x400, subnormal, other),
                                   apply<LLVM::AndOp>(high, kSign)));
}

/// An f32 that then rounds to 16 bits as the f64 itself would.
Value HalfConversions::roundToOdd(Value wide) {
  Value nearest = LLVM::FPTruncOp::create(builder, floats(), wide);
  Value back = LLVM::FPExtOp::create(builder, wide.getType(), nearest);
  auto oneIf = [&](LLVM::FCmpPredicate predicate) -> Value {
    return LLVM::ZExtOp::create(
        builder, words(),
        LLVM::FCmpOp::create(builder, predicate,
                             LLVM::FAbsOp::create(builder, back),
                             LLVM::FAbsOp::create(builder, wide)));
  };
  Value truncated =
      apply<LLVM::SubOp>(asWord(nearest), oneIf(LLVM::FCmpPredicate::ogt));
  return asFloat(apply<LLVM::OrOp>(truncated, oneIf(LLVM::FCmpPredicate::one)));
}

/// Drops the lowest bits, with ties to even.
Value HalfConversions::roundOff(Value bits, uint32_t count) {
  Value isOdd = apply<LLVM::AndOp>(apply<LLVM::LShrOp>(bits, count), 1);
  Value raised = apply<LLVM::AddOp>(bits, (1U << (count - 1)) - 1);
  return apply<LLVM::LShrOp>(apply<LLVM::AddOp>(raised, isOdd), count);
}

Value HalfConversions::float16BitsOf(Value magnitude) {
  constexpr uint32_t kLeastNormal = (127 - 14) << 23, kTooLarge = (127 + 16)
                                                                  << 23;
  Value subnormal = apply<LLVM::SubOp>(
      asWord(apply<LLVM::FAddOp>(asFloat(magnitude), asFloat(word(kOneHalf)))),
      kOneHalf);
  Value normal = roundOff(apply<LLVM::SubOp>(magnitude, kMoreBias), kShift);
  return ifBelow(magnitude, kLeastNormal, subnormal,
                 ifBelow(magnitude, kTooLarge, normal, word(0x7c00)));
}

Value HalfConversions::narrow(Value wide) {
  bool isBrain = getElementTypeOrSelf(halves).isBF16();
  Value bits = asWord(wide.getType() == floats() ? wide : roundToOdd(wide));
  Value magnitude = apply<LLVM::AndOp>(bits, ~kSign);
  Value rounded =
      ifBelow(magnitude, kInfinity + 1,
              isBrain ? roundOff(magnitude, 16) : float16BitsOf(magnitude),
              word(isBrain ? 0x7fc0 : 0x7e00));
  Value sign = apply<LLVM::LShrOp>(apply<LLVM::AndOp>(bits, kSign), 16);
  return LLVM::BitcastOp::create(
      builder, halves,
      LLVM::TruncOp::create(builder, lanesOf(builder.getI16Type()),
                            apply<LLVM::OrOp>(rounded, sign)));
}

/// False for an op that only moves bits.
static bool readsOrMakesNumbers(Operation *op) {
  return isa<LLVM::FastmathFlagsInterface, LLVM::FPExtOp, LLVM::FPToSIOp,
             LLVM::FPToUIOp, LLVM::FPTruncOp, LLVM::IsFPClass, LLVM::SIToFPOp,
             LLVM::UIToFPOp>(op) &&
         !isa<LLVM::CallOp, LLVM::SelectOp>(op);
}

static void computeInFloat32(Operation *op) {
  for (OpOperand &operand : op->getOpOperands())
    if (Value half = operand.get(); holdsHalves(half.getType()))
      operand.set(
          HalfConversions{{op->getLoc(), op}, half.getType()}.widen(half));
  for (Value result : op->getResults()) {
    if (!holdsHalves(result.getType()))
      continue;
    HalfConversions conversions{{op->getLoc(), op->getNextNode()},
                                result.getType()};
    auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
    result.setType(conversions.floats());
    bool onlyRounds = isa<LLVM::FPTruncOp>(op);
    Value rounded = conversions.narrow(onlyRounds ? op->getOperand(0) : result);
    for (OpOperand *use : uses)
      use->set(rounded);
  }
  if (isa<LLVM::FPExtOp, LLVM::FPTruncOp>(op) &&
      op->getOperand(0).getType() == op->getResult(0).getType()) {
    op->replaceAllUsesWith(op->getOperands());
    op->erase();
  }
}

void rnnexport::holdHalvesAsIntegers(ModuleOp module) {
  for (Operation *op : collectOps<Operation *>(module))
    if (readsOrMakesNumbers(op) &&
        (llvm::any_of(op->getOperandTypes(), holdsHalves) ||
         llvm::any_of(op->getResultTypes(), holdsHalves)))
      computeInFloat32(op);

  Type bits = IntegerType::get(module.getContext(), 16);
  AttrTypeReplacer replacer;
  replacer.addReplacement(
      [&](FloatType type) { return holdsHalves(type) ? bits : type; });
  replacer.addReplacement([&](FloatAttr number) -> Attribute {
    if (!holdsHalves(number.getType()))
      return number;
    return IntegerAttr::get(bits, number.getValue().bitcastToAPInt());
  });
  replacer.addReplacement([&](DenseElementsAttr numbers) -> Attribute {
    return holdsHalves(numbers.getType()) ? numbers.bitcast(bits) : numbers;
  });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}
