// Upstream computes only with signless integers, so a type such as `ui8` is
// only moved and cast. Callers see the sign through `rnnexport.dtype`.

#include "Contract.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_DROPSIGNS
#include "rnnexport/Conversion/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

static bool hasSign(Type type) {
  auto integer = dyn_cast<IntegerType>(getElementTypeOrSelf(type));
  return integer && !integer.isSignless();
}

static bool touchesSigns(Operation *op) {
  if (auto function = dyn_cast<func::FuncOp>(op))
    return llvm::any_of(function.getArgumentTypes(), hasSign);
  if (auto symbol = dyn_cast<TensorSymbolOpInterface>(op))
    return hasSign(symbol.getTensorType());
  return llvm::any_of(op->getOperandTypes(), hasSign) ||
         llvm::any_of(op->getResultTypes(), hasSign);
}

/// Null unless the elements are unsigned, and of a width that callers have.
static StringAttr unsignedName(Type type) {
  auto integer = dyn_cast<IntegerType>(getElementTypeOrSelf(type));
  if (!integer || !integer.isUnsigned() ||
      !llvm::is_contained({8U, 16U, 32U, 64U}, integer.getWidth()))
    return nullptr;
  return StringAttr::get(type.getContext(), "uint" + Twine(integer.getWidth()));
}

static void noteSigns(ModuleOp module) {
  for (auto function : module.getOps<func::FuncOp>()) {
    for (auto [position, type] : llvm::enumerate(function.getArgumentTypes()))
      if (StringAttr name = unsignedName(type))
        function.setArgAttr(position, attr::kDType, name);
    for (auto [position, type] : llvm::enumerate(function.getResultTypes()))
      if (StringAttr name = unsignedName(type))
        function.setResultAttr(position, attr::kDType, name);
  }
  for (auto symbol : module.getOps<TensorSymbolOpInterface>())
    if (StringAttr name = unsignedName(symbol.getTensorType()))
      symbol->setAttr("dtype", name);
}

/// IREE has dropped the signs already, and notes the type that a port had.
static StringAttr formerName(Type type, DictionaryAttr attributes) {
  auto former =
      attributes ? attributes.getAs<TypeAttr>("iree.abi.encoding") : nullptr;
  StringAttr name = former ? unsignedName(former.getValue()) : nullptr;
  return name && getElementTypeOrSelf(type).isSignlessInteger(
                     getElementTypeOrSelf(former.getValue())
                         .getIntOrFloatBitWidth())
             ? name
             : nullptr;
}

static void noteFormerSigns(func::FuncOp function) {
  for (auto [position, type] : llvm::enumerate(function.getArgumentTypes()))
    if (StringAttr name = formerName(type, function.getArgAttrDict(position)))
      function.setArgAttr(position, attr::kDType, name);
  for (auto [position, type] : llvm::enumerate(function.getResultTypes()))
    if (StringAttr name =
            formerName(type, function.getResultAttrDict(position)))
      function.setResultAttr(position, attr::kDType, name);
}

static void replaceTypes(ModuleOp module) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](IntegerType type) {
    return IntegerType::get(type.getContext(), type.getWidth());
  });
  replacer.addReplacement(
      [&](Attribute attribute) -> std::pair<Attribute, WalkResult> {
        if (auto type = dyn_cast<TypeAttr>(attribute))
          attribute = TypeAttr::get(replacer.replace(type.getValue()));
        else if (auto data = dyn_cast<DenseIntElementsAttr>(attribute))
          attribute = data.bitcast(replacer.replace(data.getElementType()));
        return {attribute, isa<DictionaryAttr>(attribute)
                               ? WalkResult::advance()
                               : WalkResult::skip()};
      });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  module.walk([](UnrealizedConversionCastOp op) {
    if (op.getOperandTypes() == op.getResultTypes()) {
      op.replaceAllUsesWith(op.getOperands());
      op.erase();
    }
  });
}

namespace {
struct DropSigns : rnnexport::impl::DropSignsBase<DropSigns> {
  void runOnOperation() override {
    llvm::for_each(getOperation().getOps<func::FuncOp>(), noteFormerSigns);
    bool isNeeded = false, isSafe = true;
    getOperation().walk([&](Operation *op) {
      if (!touchesSigns(op))
        return;
      isNeeded = true;
      isSafe &=
          !op->isRegistered() || isa<UnrealizedConversionCastOp>(op) ||
          upstream::verdictOn(op->getName()) != upstream::Verdict::Refused;
    });
    if (!isNeeded || !isSafe)
      return markAllAnalysesPreserved();
    noteSigns(getOperation());
    replaceTypes(getOperation());
  }
};
} // namespace
