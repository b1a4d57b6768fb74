// Upstream's own lowering of `ml_program` is not used: it miscompiles a store
// whose value is also returned, and a load before a store.

#include "Contract.h"
#include "Dialect/RNNExport/Transforms/Symbols.h"
#include "Support/Walks.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_CONVERTSYMBOLS
#include "rnnexport/Conversion/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

static bool unwrapModule(ModuleOp module) {
  Block *body = module.getBody();
  auto inner = llvm::hasSingleElement(*body) ? dyn_cast<ModuleOp>(body->front())
                                             : nullptr;
  if (!inner)
    return false;
  for (NamedAttribute attribute : inner->getDiscardableAttrs())
    if (!module->hasAttr(attribute.getName()))
      module->setAttr(attribute.getName(), attribute.getValue());
  body->getOperations().splice(body->end(), inner.getBody()->getOperations());
  inner.erase();
  return true;
}

/// The attribute's own iterator searches all its entries for each element.
static DenseElementsAttr spreadOut(SparseElementsAttr sparse) {
  ShapedType type = sparse.getType();
  Builder builder(type.getContext());
  Type element = type.getElementType();
  Attribute zero = builder.getZeroAttr(element);
  if (auto complex = dyn_cast<ComplexType>(element))
    zero = builder.getArrayAttr(SmallVector<Attribute>(
        2, builder.getZeroAttr(complex.getElementType())));
  SmallVector<Attribute> elements(type.getNumElements(), zero);
  auto values = sparse.getValues().getValues<Attribute>();
  auto indices = sparse.getIndices().getValues<int64_t>();
  // The first of equal indices counts.
  for (size_t entry : llvm::reverse(llvm::seq(values.size()))) {
    int64_t place = 0;
    for (auto [axis, size] : llvm::enumerate(type.getShape()))
      place = place * size + indices[entry * type.getRank() + axis];
    elements[place] = values[entry];
  }
  return DenseElementsAttr::get(type, elements);
}

static Attribute asDense(Attribute data) {
  if (auto sparse = dyn_cast<SparseElementsAttr>(data))
    return spreadOut(sparse);
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(data))
    return elementsFromBytes(resource.getType(),
                             resource.getRawHandle().getBlob()->getData());
  return data;
}

static void convertFunction(RewriterBase &rewriter, ml_program::FuncOp op) {
  rewriter.setInsertionPoint(op);
  auto function = func::FuncOp::create(
      rewriter, op.getLoc(), op.getSymName(), op.getFunctionType(),
      op.getSymVisibilityAttr(), op.getArgAttrsAttr(), op.getResAttrsAttr());
  function->setDiscardableAttrs(op->getDiscardableAttrDictionary());
  function.getBody().takeBody(op.getBody());
  rewriter.eraseOp(op);
  for (auto exit : collectOps<ml_program::ReturnOp>(function)) {
    rewriter.setInsertionPoint(exit);
    rewriter.replaceOpWithNewOp<func::ReturnOp>(exit, exit.getOperands());
  }
}

/// A symbol is a tensor, of elements that have the same width on each target.
static RankedTensorType storedType(Type type) {
  Type element = getElementTypeOrSelf(type);
  if (element.isIndex())
    element = IntegerType::get(type.getContext(), 64);
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.clone(element) : RankedTensorType::get({}, element);
}

/// Null if the weights file holds it.
static DenseElementsAttr initialValue(ml_program::GlobalOp global) {
  Attribute value = global.getValueAttr();
  RankedTensorType type = storedType(global.getType());
  if (!value) {
    auto sizes = llvm::map_to_vector(type.getShape(), [](int64_t size) {
      return std::max<int64_t>(size, 0);
    });
    return cast<DenseElementsAttr>(
        Builder(global).getZeroAttr(type.clone(sizes)));
  }
  if (isa<ml_program::ExternAttr>(value))
    return nullptr;
  auto dense = dyn_cast<DenseElementsAttr>(asDense(value));
  if (!dense)
    dense = DenseElementsAttr::get(type.clone(global.getType()), value);
  return dense.getElementType().isIndex()
             ? dense.mapValues(type.getElementType(),
                               [](const APInt &number) { return number; })
             : dense;
}

static TensorSymbolOpInterface createSymbol(ml_program::GlobalOp global) {
  ImplicitLocOpBuilder builder(global.getLoc(), global);
  DenseElementsAttr value = initialValue(global);
  Type type = storedType(global.getType());
  if (global.getIsMutable())
    return BufferOp::create(builder, global.getSymNameAttr(),
                            TypeAttr::get(type), value, /*dtype=*/nullptr,
                            /*non_persistent=*/nullptr);
  return ParamOp::create(builder, global.getSymNameAttr(),
                         TypeAttr::get(value ? value.getType() : type), value,
                         /*dtype=*/nullptr);
}

static Value castIndices(ImplicitLocOpBuilder &builder, Value value,
                         Type element) {
  if (getElementTypeOrSelf(value) == element)
    return value;
  auto tensor = dyn_cast<RankedTensorType>(value.getType());
  return arith::IndexCastOp::create(
      builder, tensor ? tensor.clone(element) : element, value);
}

static void convertAccess(Operation *op, TensorSymbolOpInterface symbol) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  RankedTensorType stored = symbol.getTensorType();
  StringRef name = symbol.getSymNameAttr().getValue();
  if (auto store = dyn_cast<ml_program::GlobalStoreOp>(op)) {
    Value value =
        castIndices(builder, store.getValue(), stored.getElementType());
    if (!isa<RankedTensorType>(value.getType()))
      value = tensor::FromElementsOp::create(builder, stored, value);
    SetOp::create(builder, name, value);
    return op->erase();
  }
  Type type = op->getResult(0).getType();
  Value value = GetOp::create(builder, stored, name);
  if (!isa<RankedTensorType>(type))
    value = toScalar(builder, op->getLoc(), value);
  value = castIndices(builder, value, getElementTypeOrSelf(type));
  if (value.getType() != type)
    value = tensor::CastOp::create(builder, type, value);
  op->getResult(0).replaceAllUsesWith(value);
  op->erase();
}

static bool convertGlobals(ModuleOp module) {
  DenseMap<Attribute, TensorSymbolOpInterface> symbols;
  for (auto global : llvm::to_vector(module.getOps<ml_program::GlobalOp>())) {
    if (!upstream::isTaken(global))
      continue;
    symbols[FlatSymbolRefAttr::get(global)] = createSymbol(global);
  }
  // An access that has to stay keeps its global.
  auto isConvertible = [&](Operation *op) {
    return isa<ml_program::GlobalLoadConstOp, ml_program::GlobalLoadOp,
               ml_program::GlobalStoreOp>(op) &&
           op->getParentOfType<ModuleOp>() == module;
  };
  SmallVector<Operation *> accesses;
  module.walk([&](Operation *op) {
    if (!isa_and_present<ml_program::MLProgramDialect>(op->getDialect()))
      return;
    auto found = symbols.find(op->getAttr("global"));
    if (found == symbols.end())
      return;
    if (isConvertible(op))
      return accesses.push_back(op);
    found->second.erase();
    symbols.erase(found);
  });
  for (Operation *op : accesses)
    if (TensorSymbolOpInterface symbol = symbols.lookup(op->getAttr("global")))
      convertAccess(op, symbol);
  for (auto global : llvm::to_vector(module.getOps<ml_program::GlobalOp>()))
    if (symbols.contains(FlatSymbolRefAttr::get(global)))
      global.erase();
  return !symbols.empty();
}

namespace {
struct ConvertSymbols : rnnexport::impl::ConvertSymbolsBase<ConvertSymbols> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    IRRewriter rewriter(&getContext());
    bool hasChanged = false;
    while (unwrapModule(module))
      hasChanged = true;
    for (auto op : llvm::to_vector(module.getOps<ml_program::FuncOp>())) {
      convertFunction(rewriter, op);
      hasChanged = true;
    }
    module.walk([&](arith::ConstantOp op) {
      if (isa<DenseResourceElementsAttr, SparseElementsAttr>(op.getValue()) &&
          upstream::isTaken(op)) {
        op.setValueAttr(cast<TypedAttr>(asDense(op.getValue())));
        hasChanged = true;
      }
    });
    if (!convertGlobals(module) && !hasChanged)
      markAllAnalysesPreserved();
  }
};
} // namespace
