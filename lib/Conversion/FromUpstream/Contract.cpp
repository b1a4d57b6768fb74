#include "Contract.h"

#include "Support/Walks.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/IntegerSet.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::upstream;
using llvm::formatv;

//===----------------------------------------------------------------------===//
// Kinds of ops
//===----------------------------------------------------------------------===//

constexpr StringLiteral kOnBuffers =
    "it works on buffers. Pass the program as it was before bufferization";
constexpr StringLiteral kOnVectors =
    "it works on vectors. Pass the program as it was before vectorization";

bool upstream::isContractDialect(StringRef dialect) {
  return llvm::is_contained({"affine", "arith", "bufferization", "cf", "func",
                             "linalg", "math", "ml_program", "scf", "tensor",
                             "ub"},
                            dialect);
}

std::string upstream::adviceOnDialect(StringRef dialect) {
  constexpr StringLiteral kByIree =
      "`iree-opt --iree-stablehlo-input-transformation-pipeline`";
  if (llvm::is_contained({"stablehlo", "chlo", "mhlo", "vhlo", "sdy"}, dialect))
    return ("StableHLO must first be lowered to linalg, as by " + kByIree)
        .str();
  if (llvm::is_contained({"util", "flow", "stream", "hal", "iree_tensor_ext"},
                         dialect))
    return ("it is IREE's own. Run only IREE's lowering to linalg, " + kByIree +
            ", and not iree-compile")
        .str();
  return llvm::StringSwitch<StringRef>(dialect)
      .Cases({"torch", "torch_c"},
             "the torch dialect must first be lowered to linalg, as by "
             "`torch-mlir-opt "
             "--torch-backend-to-linalg-on-tensors-backend-pipeline`")
      .Case("tm_tensor", "torch-mlir lowers it only on buffers. Pass the "
                         "PyTorch or ONNX model itself")
      .Case("iree_linalg_ext",
            "IREE lowers it only on buffers. Write that step of the model, "
            "such as a sort, a scatter or a running sum, as a loop. In JAX, "
            "lax.dynamic_update_slice can replace x.at[i].set(v)")
      .Case("tosa", "TOSA must first be lowered by MLIR's passes tosa-to-scf, "
                    "tosa-to-linalg-named, tosa-to-linalg, tosa-to-arith, "
                    "tosa-to-tensor and canonicalize")
      .Cases({"onnx", "krnl"}, "pass the .onnx file itself")
      .Case("memref", kOnBuffers)
      .Case("vector", kOnVectors)
      .Case("complex", "compute with the real and the imaginary parts")
      .Case("index", "use the op of arith, which also takes an index")
      .Default("lower it to linalg, tensor, scf, arith and math first")
      .str();
}

/// Empty unless the op is of one of the contract's dialects, and not taken.
static StringRef adviceOnException(StringRef name) {
  return llvm::StringSwitch<StringRef>(name)
      .Cases({"affine.dma_start", "affine.dma_wait", "affine.load",
              "affine.prefetch", "affine.store", "affine.vector_load",
              "affine.vector_store", "bufferization.clone",
              "bufferization.dealloc", "bufferization.dealloc_tensor",
              "bufferization.to_buffer", "bufferization.to_tensor"},
             kOnBuffers)
      .Cases({"arith.scaling_extf", "arith.scaling_truncf"},
             "its scales are 8-bit floats. Use arith.mulf or arith.divf on a "
             "wider type")
      .Cases({"cf.br", "cf.cond_br", "cf.switch", "ub.unreachable"},
             "control flow must be structured, as `mlir-opt --lift-cf-to-scf` "
             "makes it")
      .Cases({"ml_program.global_load_graph", "ml_program.global_store_graph",
              "ml_program.output", "ml_program.subgraph", "ml_program.token"},
             "a graph has no order. Use a function, with "
             "ml_program.global_load and ml_program.global_store")
      .Default("");
}

static bool isRewritten(StringRef name) {
  return name.starts_with("ml_program.") ||
         name.starts_with("linalg.winograd_") ||
         llvm::is_contained({"affine.delinearize_index",
                             "affine.for",
                             "affine.if",
                             "affine.linearize_index",
                             "affine.parallel",
                             "affine.yield",
                             "bufferization.alloc_tensor",
                             "func.call",
                             "func.call_indirect",
                             "func.constant",
                             "linalg.pack",
                             "linalg.softmax",
                             "linalg.unpack",
                             "scf.execute_region",
                             "scf.forall",
                             "scf.forall.in_parallel",
                             "scf.index_switch",
                             "scf.parallel",
                             "scf.reduce",
                             "scf.reduce.return",
                             "tensor.bitcast",
                             "tensor.gather",
                             "tensor.generate",
                             "tensor.pad",
                             "tensor.parallel_insert_slice",
                             "tensor.rank",
                             "tensor.reshape",
                             "tensor.scatter",
                             "tensor.yield",
                             "ub.poison"},
                            name);
}

Verdict upstream::verdictOn(OperationName name) {
  StringRef dialect = name.getDialectNamespace();
  if (dialect == "rnnexport" || dialect == "rnnx")
    return Verdict::Kept;
  if (!name.isRegistered() || !isContractDialect(dialect) ||
      !adviceOnException(name.getStringRef()).empty())
    return Verdict::Refused;
  return isRewritten(name.getStringRef()) ? Verdict::Rewritten : Verdict::Kept;
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

/// Both back ends take an element to fill the same 1, 2, 4 or 8 bytes in a
/// constant, in a buffer and in a vector. Other types would be misread.
static bool isMachineNumber(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return isa<Float32Type, Float64Type>(complex.getElementType());
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.isSignless() &&
           llvm::is_contained({1U, 8U, 16U, 32U, 64U}, integer.getWidth());
  return isa<IndexType, Float16Type, BFloat16Type, Float32Type, Float64Type>(
      type);
}

/// Offsets in bytes must not overflow.
static bool isTooLarge(RankedTensorType type) {
  uint64_t count = 1;
  for (int64_t size : type.getShape())
    count =
        llvm::SaturatingMultiply<uint64_t>(count, std::max<int64_t>(size, 1));
  return count > uint64_t(1) << 56;
}

std::string upstream::whyRefused(Type type) {
  auto refuse = [&](StringRef advice) {
    return formatv("the type '{0}' is not supported; {1}", type, advice).str();
  };
  if (isa<UnrankedTensorType>(type))
    return refuse("give it a rank, with `?` for each size that varies");
  if (isa<BaseMemRefType>(type))
    return refuse("pass the program as it was before bufferization");
  if (isa<VectorType>(type))
    return refuse("pass the program as it was before vectorization");
  if (auto tensor = dyn_cast<RankedTensorType>(type)) {
    if (tensor.getEncoding())
      return refuse("use a dense tensor with no encoding");
    if (isTooLarge(tensor))
      return refuse("no memory holds that many elements");
    type = tensor.getElementType();
  }
  if (isMachineNumber(type))
    return "";
  return refuse("use i1, i8, i16, i32, i64, index, f16, bf16, f32 or f64");
}

static std::string whyTypesRefused(Operation *op) {
  bool isLinalg = op->getName().getDialectNamespace() == "linalg";
  for (TypeRange types :
       {TypeRange(op->getResults()), TypeRange(op->getOperands())})
    for (Type type : types) {
      if (isa<FunctionType>(type) &&
          op->getName().getDialectNamespace() == "func")
        continue;
      if (std::string reason = whyRefused(type); !reason.empty())
        return reason;
      if (isLinalg && isa<ComplexType>(getElementTypeOrSelf(type)))
        return "complex numbers are not supported in linalg; " +
               adviceOnDialect("complex");
    }
  return "";
}

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

static std::string whyDataRefused(Attribute data) {
  auto elements = dyn_cast<ElementsAttr>(data);
  if (!elements)
    return "";
  ShapedType type = elements.getShapedType();
  if (!type.hasStaticShape())
    return "a constant needs static sizes";
  if (auto dense = dyn_cast<DenseElementsAttr>(data))
    return !dense.isSplat() || type.getNumElements() <= INT32_MAX
               ? ""
               : "the constant is too large to be written out";
  if (isa<SparseElementsAttr>(data))
    return type.getNumElements() <= INT32_MAX
               ? ""
               : "the sparse constant is too large to be made dense";
  auto resource = dyn_cast<DenseResourceElementsAttr>(data);
  if (!resource)
    return "a constant must be dense, dense_resource or sparse";
  AsmResourceBlob *blob = resource.getRawHandle().getBlob();
  StringRef key = resource.getRawHandle().getKey();
  if (!blob)
    return formatv("the file lacks the data of dense_resource<{0}>; print the "
                   "program again without eliding large constants",
                   key);
  Type element = type.getElementType();
  if (!element.isIntOrFloat())
    return formatv("a dense_resource of '{0}' is not supported; use dense",
                   element);
  if (blob->getData().size() !=
      static_cast<uint64_t>(type.getNumElements()) *
          llvm::divideCeil(element.getIntOrFloatBitWidth(), 8))
    return formatv("dense_resource<{0}> has {1} bytes, which do not make a {2}",
                   key, blob->getData().size(), type);
  return "";
}

static std::string whyGlobalRefused(ml_program::GlobalOp op) {
  Type type = op.getType();
  // Signs are dropped once it is a symbol.
  Type element = getElementTypeOrSelf(type);
  if (element.isInteger())
    element =
        IntegerType::get(op.getContext(), element.getIntOrFloatBitWidth());
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (std::string reason = whyRefused(tensor ? tensor.clone(element)
                                      : isa<ShapedType>(type) ? type
                                                              : element);
      !reason.empty())
    return reason;
  if (isa<ComplexType>(element))
    return "a complex global is not supported; use a last axis of 2";
  Attribute value = op.getValueAttr();
  if (!value)
    return "";
  if (isa<ml_program::ExternAttr>(value)) {
    if (!op->getParentOp()->hasAttr(attr::kWeights))
      return formatv("the extern global '{0}' has no data; give it a value, or "
                     "name a safetensors file that holds it in the module's "
                     "attribute {1}",
                     op.getSymName(), attr::kWeights);
    return op.getIsMutable() || !tensor || tensor.hasStaticShape()
               ? ""
               : "an extern global needs static sizes unless it is mutable";
  }
  bool isFit = false;
  if (auto elements = dyn_cast<ElementsAttr>(value))
    isFit = tensor && fits(elements.getType(), tensor);
  else if (isa<IntegerAttr, FloatAttr>(value))
    isFit = cast<TypedAttr>(value).getType() == type;
  if (!isFit)
    return formatv("the value of '{0}' is no constant of type {1}",
                   op.getSymName(), type);
  return whyDataRefused(value);
}

static std::string whyDivisorsRefused(Operation *op) {
  WalkResult found = op->getAttrDictionary().walk([](Attribute attribute) {
    ArrayRef<AffineExpr> results;
    if (auto map = dyn_cast<AffineMapAttr>(attribute))
      results = map.getValue().getResults();
    else if (auto set = dyn_cast<IntegerSetAttr>(attribute))
      results = set.getValue().getConstraints();
    bool isBad = false;
    for (AffineExpr result : results)
      result.walk([&](AffineExpr part) {
        auto pair = dyn_cast<AffineBinaryOpExpr>(part);
        auto divisor =
            pair ? dyn_cast<AffineConstantExpr>(pair.getRHS()) : nullptr;
        isBad |= divisor && divisor.getValue() <= 0 &&
                 pair.getKind() != AffineExprKind::Add &&
                 pair.getKind() != AffineExprKind::Mul;
      });
    return isBad ? WalkResult::interrupt() : WalkResult::advance();
  });
  return found.wasInterrupted()
             ? "the divisor in an affine expression must be positive"
             : "";
}

/// Upstream's decomposition takes no more.
static std::string whyWinogradRefused(Operation *op) {
  bool isPlain = llvm::all_of(op->getOperandTypes(), [&](Type type) {
    return cast<ShapedType>(type).hasStaticShape() &&
           getElementTypeOrSelf(type).isF32();
  });
  return isPlain && op->getOperand(1).getType() == op->getResult(0).getType()
             ? ""
             : "a Winograd transform needs static sizes and f32; pass the "
               "convolution instead";
}

static std::string whyUseRefused(Operation *op) {
  return llvm::TypeSwitch<Operation *, std::string>(op)
      .Case([](arith::ConstantOp op) { return whyDataRefused(op.getValue()); })
      .Case([](TensorSymbolOpInterface op) {
        auto dense = dyn_cast_if_present<DenseElementsAttr>(op.getValueAttr());
        return dense ? whyDataRefused(dense) : "";
      })
      .Case(whyGlobalRefused)
      .Case([](affine::AffineParallelOp op) {
        bool assigns = llvm::any_of(
            op.getReductions().getAsValueRange<arith::AtomicRMWKindAttr>(),
            [](auto kind) { return kind == arith::AtomicRMWKind::assign; });
        return assigns ? "the reduction \"assign\" has no defined result"
                       : whyDivisorsRefused(op);
      })
      .Case<affine::AffineApplyOp, affine::AffineForOp, affine::AffineIfOp,
            affine::AffineMaxOp, affine::AffineMinOp, linalg::GenericOp>(
          whyDivisorsRefused)
      .Case<linalg::WinogradFilterTransformOp, linalg::WinogradInputTransformOp,
            linalg::WinogradOutputTransformOp>(whyWinogradRefused)
      .Case([](linalg::SoftmaxOp op) {
        Type element = op.getInput().getType().getElementType();
        return isa<FloatType>(element) && op->getNumResults() == 1 &&
                       getElementTypeOrSelf(op->getResult(0)) == element &&
                       op.getOutput().getType() == op->getResult(0).getType()
                   ? ""
                   : "linalg.softmax needs one type of floats in its input, "
                     "its output and its result";
      })
      .Case([](ub::PoisonOp op) {
        auto tensor = dyn_cast<ShapedType>(op.getType());
        return (tensor && !tensor.hasStaticShape()) ||
                       isa<ComplexType>(getElementTypeOrSelf(op.getType()))
                   ? "ub.poison needs static sizes and real elements; use "
                     "tensor.empty"
                   : "";
      })
      .Default(std::string());
}

std::string upstream::whyRefused(Operation *op) {
  if (verdictOn(op->getName()) != Verdict::Refused) {
    std::string reason = whyTypesRefused(op);
    return reason.empty() ? whyUseRefused(op) : reason;
  }
  StringRef name = op->getName().getStringRef();
  StringRef dialect = op->getName().getDialectNamespace();
  std::string advice = adviceOnException(name).str();
  if (isa<ModuleOp>(op))
    advice = "move its functions and globals to the outermost module";
  else if (isa<UnrealizedConversionCastOp>(op))
    advice = "it is left from a conversion that did not finish";
  else if (advice.empty())
    advice = adviceOnDialect(dialect);
  return formatv("'{0}' is not supported: {1}", name, advice);
}

bool upstream::hasOwnChecks(ModuleOp module) {
  if (module->hasAttr(attr::kChecked))
    return true;
  // Our importers write neither dialect.
  return module->hasAttr(attr::kVersion) &&
         !containsOp(module, [](Operation *op) {
           return isa_and_present<linalg::LinalgDialect, scf::SCFDialect>(
               op->getDialect());
         });
}
