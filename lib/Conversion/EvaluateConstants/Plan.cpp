#include "Plan.h"

#include "Arrays.h"
#include "Interpreter.h"
#include "Support/Bytes.h"
#include "Support/Remarks.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::constants;

/// A result may always have this many times the elements that it comes from.
static constexpr double kFreeGrowth = 2;
/// Past that, it may take this many bytes. Weights get more, since a product is
/// several times as fast with constant ones.
static constexpr double kMostNewBytes = 1 << 20;
static constexpr double kMostNewWeightBytes = 32 << 20;
/// What all results together may take, beyond the constants as floats.
static constexpr double kMostNewBytesInAll = 64 << 20;
/// Likewise for a value on the way to a result.
static constexpr double kMostPassingElements = 1 << 25;

namespace {
enum class Form : uint8_t {
  /// Worth holding as it is.
  Computed,
  /// Repeats fewer elements, or counts positions.
  Repeated,
  /// Widens narrower elements.
  Widened
};

/// What is known of a value that depends only on constants.
struct Origin {
  Form form;
  /// How many distinct elements it comes from, roughly.
  double elements;
};
using Origins = DenseMap<Value, Origin>;
} // namespace

SetVector<Value> constants::inputsOf(Operation *op) {
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

static bool isStaticArray(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.hasStaticShape() && !tensor.getEncoding() &&
                      isNumberType(tensor.getElementType())
                : isNumberType(type);
}

TypedAttr constants::literalOf(Value value) {
  auto op = value.getDefiningOp<arith::ConstantOp>();
  if (op && isStaticArray(op.getType()) &&
      isa<DenseElementsAttr, FloatAttr, IntegerAttr>(op.getValue()))
    return op.getValue();
  return nullptr;
}

static double elementsOf(Value value) {
  double count = 1;
  if (auto shaped = dyn_cast<ShapedType>(value.getType()))
    for (int64_t size : shaped.getShape())
      count *= static_cast<double>(size);
  return count;
}

static double bytesOf(Value value) {
  return elementsOf(value) *
         static_cast<double>(elementBytes(getElementTypeOrSelf(value)));
}

static Origin originOfLiteral(Value value) {
  auto dense = dyn_cast<DenseElementsAttr>(literalOf(value));
  if (dense && !dense.isSplat())
    return {Form::Computed, elementsOf(value)};
  return {Form::Repeated, 1};
}

double constants::countLiteralElements(Operation *root) {
  double count = 0;
  DenseSet<Attribute> seen;
  root->walk([&](arith::ConstantOp op) {
    if (literalOf(op) && seen.insert(op.getValue()).second)
      count += originOfLiteral(op).elements;
  });
  return count;
}

void constants::remarkLeftToRunTime(Operation *op, StringRef reason) {
  remarkDeclined(Choice::Fuse, op->getLoc(),
                 "what depends only on weights is computed on each call",
                 reason);
}

static bool isCandidate(Operation *op) {
  return (isa<QuantizeOp, DequantizeOp>(op) ||
          isa_and_present<arith::ArithDialect, linalg::LinalgDialect,
                          math::MathDialect, rnnx::RNNXDialect, scf::SCFDialect,
                          tensor::TensorDialect>(op->getDialect())) &&
         !isa<arith::ConstantOp, linalg::IndexOp, tensor::DimOp>(op) &&
         op->getNumResults() > 0 &&
         llvm::all_of(op->getResultTypes(), isStaticArray) &&
         isMemoryEffectFree(op);
}

static bool widens(Operation *op) {
  return isa<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp, arith::SIToFPOp,
             arith::UIToFPOp>(op) &&
         bytesOf(op->getResult(0)) > bytesOf(op->getOperand(0));
}

static Form formOf(Operation *op, const Origins &origins) {
  if (isNumberType(op->getResult(0).getType()))
    return Form::Computed;
  auto formOfOperand = [&](Value value) { return origins.at(value).form; };
  auto allAre = [&](Form form) {
    return llvm::all_of(op->getOperands(), [&](Value operand) {
      return formOfOperand(operand) == form;
    });
  };
  if (isa<rnnx::BroadcastOp, rnnx::IotaOp, linalg::BroadcastOp, linalg::FillOp,
          tensor::EmptyOp, tensor::SplatOp>(op))
    return Form::Repeated;
  if (isa<DequantizeOp>(op))
    return Form::Widened;
  if (widens(op))
    return allAre(Form::Repeated) ? Form::Repeated : Form::Widened;
  if (isa<rnnx::GatherOp, rnnx::ReshapeOp, rnnx::ReverseOp, rnnx::TransposeOp,
          tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp,
          tensor::ExtractSliceOp>(op))
    return formOfOperand(op->getOperand(0));
  if (isa<tensor::ConcatOp>(op) && allAre(Form::Widened))
    return Form::Widened;
  // Indices that follow a rule are cheaper to compute than to load.
  if (op->hasTrait<OpTrait::Elementwise>() && allAre(Form::Repeated) &&
      getElementTypeOrSelf(op->getResult(0)).isInteger(64))
    return Form::Repeated;
  return Form::Computed;
}

/// Records the origins of the op's results, if it depends only on constants.
static bool traceOrigins(Operation *op, Origins &origins) {
  SetVector<Value> inputs = inputsOf(op);
  for (Value input : inputs) {
    if (literalOf(input))
      origins.try_emplace(input, originOfLiteral(input));
    if (!origins.contains(input))
      return false;
  }
  double elements = 0;
  for (Value input : inputs) {
    double more = origins.at(input).elements;
    elements =
        isa<tensor::ConcatOp>(op) ? elements + more : std::max(elements, more);
  }
  for (Value result : op->getResults())
    if (elementsOf(result) > kFreeGrowth * elements + kMostPassingElements)
      return false;
  Form form = formOf(op, origins);
  for (Value result : op->getResults())
    origins[result] = {form, std::min(elements, elementsOf(result))};
  return true;
}

/// Whether a product could pack the value.
static bool isReadAsWeights(Value value) {
  return llvm::any_of(value.getUses(), [&](OpOperand &use) {
    if (isa<rnnx::MatmulOp>(use.getOwner()))
      return cast<ShapedType>(value.getType()).getRank() <= 2;
    return isa<rnnx::ConvOp, rnnx::ConvTransposeOp>(use.getOwner()) &&
           use.getOperandNumber() > 0;
  });
}

static bool isWorthHolding(Value value, Origin origin) {
  return origin.form == Form::Computed ||
         (origin.form == Form::Repeated && isReadAsWeights(value));
}

static bool staysSmall(Value value, Origin origin) {
  return elementsOf(value) <= kFreeGrowth * origin.elements ||
         bytesOf(value) <=
             (isReadAsWeights(value) ? kMostNewWeightBytes : kMostNewBytes);
}

Plan::Plan(Operation *root, DenseSet<Operation *> &refused) {
  Origins origins;
  SmallVector<Operation *> candidates;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!isCandidate(op) || refused.contains(op) || !traceOrigins(op, origins))
      return WalkResult::advance();
    candidates.push_back(op);
    return WalkResult::skip();
  });

  // An op stays if the program reads it and it is not evaluated. Its inputs are
  // then read in turn.
  Budget room{kFreeGrowth * sizeof(float) * countLiteralElements(root) +
              kMostNewBytesInAll};
  DenseSet<Operation *> removed;
  DenseSet<Value> needed;
  for (Operation *op : llvm::reverse(candidates)) {
    SmallVector<Value> read;
    bool isWorthIt = true, isSmall = true;
    double bytes = 0;
    for (Value result : op->getResults()) {
      if (llvm::all_of(result.getUsers(),
                       [&](Operation *user) { return removed.contains(user); }))
        continue;
      read.push_back(result);
      isWorthIt &= isWorthHolding(result, origins.at(result));
      isSmall &= staysSmall(result, origins.at(result));
      bytes += bytesOf(result);
    }
    if (isWorthIt && isSmall && succeeded(room.spend(bytes))) {
      op->walk([&](Operation *nested) { removed.insert(nested); });
      kept.insert_range(read);
      needed.insert_range(read);
    } else if (isWorthIt && !isSmall && refused.insert(op).second) {
      remarkLeftToRunTime(op, "it is far larger than they are");
    }
    if (llvm::any_of(op->getResults(),
                     [&](Value result) { return needed.contains(result); })) {
      steps.push_back(op);
      needed.insert_range(inputsOf(op));
    }
  }
  std::reverse(steps.begin(), steps.end());
}
