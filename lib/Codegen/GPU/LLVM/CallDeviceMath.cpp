#include "Codegen/GPU/LLVM/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::rnnexport::rnngpu {
#define GEN_PASS_DEF_CALLDEVICEMATH
#include "Codegen/GPU/LLVM/Passes.h.inc"
} // namespace mlir::rnnexport::rnngpu

using namespace mlir;
using namespace mlir::rnnexport;

/// Whether `runtime/math` has a function with the op's name.
static bool isInLibrary(Operation *op) {
  return isa<arith::RemFOp, math::AcosOp, math::AcoshOp, math::AsinOp,
             math::AsinhOp, math::Atan2Op, math::AtanOp, math::AtanhOp,
             math::CbrtOp, math::CosOp, math::CoshOp, math::ErfOp, math::ErfcOp,
             math::Exp2Op, math::ExpM1Op, math::ExpOp, math::Log10Op,
             math::Log1pOp, math::Log2Op, math::LogOp, math::PowFOp,
             math::SinOp, math::SinhOp, math::TanOp, math::TanhOp>(op);
}

static Value convertFloat(ImplicitLocOpBuilder &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (value.getType().isInteger())
    return arith::SIToFPOp::create(b, type, value);
  if (value.getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth())
    return arith::ExtFOp::create(b, type, value);
  return arith::TruncFOp::create(b, type, value);
}

/// The `x` of `1 / (1 + exp(x))`, or null.
static Value sigmoidExponent(arith::DivFOp division) {
  auto sum = division.getRhs().getDefiningOp<arith::AddFOp>();
  if (!division.getType().isF32() || !sum ||
      !matchPattern(division.getLhs(), m_OneFloat()))
    return nullptr;
  for (unsigned side : {0, 1})
    if (auto exp = sum->getOperand(side).getDefiningOp<math::ExpOp>();
        exp && matchPattern(sum->getOperand(1 - side), m_OneFloat()))
      return exp.getOperand();
  return nullptr;
}

namespace {
class MathLibrary {
public:
  explicit MathLibrary(gpu::GPUModuleOp module) : symbols(module) {}

  /// Calls the function `name` for the type `computed`, just before `op`.
  /// Returns a value of the type of that op's result.
  Value call(Operation *op, StringRef name, ValueRange operands,
             Type computed) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    SmallVector<Value> arguments;
    for (Value operand : operands)
      arguments.push_back(convertFloat(b, operand, computed));
    Value result = LLVM::CallOp::create(
                       b, declare(name, computed, operands.size()), arguments)
                       .getResult();
    return convertFloat(b, result, op->getResult(0).getType());
  }

private:
  LLVM::LLVMFuncOp declare(StringRef name, Type type, size_t arity) {
    std::string symbol =
        ("rnnexport_math_" + name + "_f" + Twine(type.getIntOrFloatBitWidth()))
            .str();
    if (auto known = symbols.lookup<LLVM::LLVMFuncOp>(symbol))
      return known;
    OpBuilder b(type.getContext());
    auto function = LLVM::LLVMFuncOp::create(
        b, b.getUnknownLoc(), symbol,
        LLVM::LLVMFunctionType::get(type, SmallVector<Type>(arity, type)));
    symbols.insert(function);
    return function;
  }

  SymbolTable symbols;
};
} // namespace

static void callSigmoid(arith::DivFOp division, MathLibrary &library) {
  Value exponent = sigmoidExponent(division);
  if (!exponent)
    return;
  IRRewriter rewriter(division);
  Value x = rewriter.createOrFold<arith::NegFOp>(division.getLoc(), exponent);
  rewriter.replaceOp(division,
                     library.call(division, "sigmoid", x, x.getType()));
}

static LogicalResult callFunction(Operation *op, MathLibrary &library) {
  if (!isInLibrary(op) && !isa<math::FPowIOp, math::SincosOp>(op))
    return success();
  Type type = op->getResult(0).getType();
  if (!isa<BFloat16Type, Float16Type, Float32Type, Float64Type>(type))
    return op->emitOpError("is not available on a GPU for ") << type;

  IRRewriter rewriter(op);
  // As an f32, a large integer exponent would always be even.
  Type computed = type.isF64() || isa<math::FPowIOp>(op)
                      ? Type(rewriter.getF64Type())
                      : Type(rewriter.getF32Type());
  auto call = [&](StringRef name) {
    return library.call(op, name, op->getOperands(), computed);
  };
  if (isa<math::SincosOp>(op))
    rewriter.replaceOp(op, {call("sin"), call("cos")});
  else if (isa<math::FPowIOp>(op))
    rewriter.replaceOp(op, call("powf"));
  else
    rewriter.replaceOp(op, call(op->getName().stripDialect()));
  return success();
}

/// LLVM's PTX back end converts a float to an i1 by testing its bits for zero.
static void convertToBitThroughWord(Operation *op) {
  if (!isa<arith::FPToSIOp, arith::FPToUIOp>(op) ||
      !op->getResult(0).getType().isInteger(1))
    return;
  IRRewriter rewriter(op);
  Value word = arith::FPToSIOp::create(
      rewriter, op->getLoc(), rewriter.getI32Type(), op->getOperand(0));
  rewriter.replaceOpWithNewOp<arith::TruncIOp>(op, rewriter.getI1Type(), word);
}

namespace {
struct CallDeviceMath : rnngpu::impl::CallDeviceMathBase<CallDeviceMath> {
  void runOnOperation() override {
    MathLibrary library(getOperation());
    getOperation().walk(convertToBitThroughWord);
    getOperation().walk(
        [&](arith::DivFOp division) { callSigmoid(division, library); });
    // Backwards, so that what a sigmoid has left unused goes before its `exp`.
    getOperation().walk<WalkOrder::PostOrder, ReverseIterator>(
        [&](Operation *op) {
          if (isa<arith::AddFOp, math::ExpOp>(op) && op->use_empty())
            op->erase();
          else if (failed(callFunction(op, library)))
            signalPassFailure();
        });
  }
};
} // namespace
