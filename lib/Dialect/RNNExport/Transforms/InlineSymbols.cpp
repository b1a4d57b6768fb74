// Replaces the symbols of a program with their data.

#include "Symbols.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_INLINESYMBOLS
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

using SymbolData = DenseMap<StringAttr, DenseElementsAttr>;

/// Reports why a symbol has no usable data, if it returns null.
static DenseElementsAttr readData(TensorSymbolOpInterface symbol) {
  ElementsAttr value = symbol.getValueAttr();
  if (auto dense = dyn_cast_if_present<DenseElementsAttr>(value))
    return dense;
  auto resource = dyn_cast_if_present<DenseResourceElementsAttr>(value);
  AsmResourceBlob *blob =
      resource ? resource.getRawHandle().getBlob() : nullptr;
  if (!blob) {
    emitError(symbol.getLoc()) << symbol.getSymNameAttr() << " has no data";
    return nullptr;
  }
  DenseElementsAttr dense =
      elementsFromBytes(resource.getType(), blob->getData());
  if (!dense)
    emitError(symbol.getLoc())
        << symbol.getSymNameAttr() << " has " << blob->getData().size()
        << " bytes of data, which do not make a " << resource.getType();
  return dense;
}

static LogicalResult giveInitialValues(func::FuncOp function,
                                       const SymbolData &data) {
  for (unsigned position : llvm::seq(function.getNumArguments())) {
    auto symbol =
        function.getArgAttrOfType<FlatSymbolRefAttr>(position, attr::kSymbol);
    if (!symbol)
      continue;
    DenseElementsAttr initial = data.lookup(symbol.getAttr());
    if (!initial)
      return emitError(function.getLoc())
             << "argument " << position << " stands for no symbol";
    function.setArgAttr(position, attr::kInitial, initial);
    function.removeArgAttr(position, attr::kSymbol);
  }
  return success();
}

static LogicalResult inlineGet(GetOp get, const SymbolData &data) {
  DenseElementsAttr value = data.lookup(get.getSymbolAttr().getAttr());
  if (!value)
    return get.emitOpError("reads a symbol of a nested module");
  IRRewriter rewriter(get);
  Value constant = arith::ConstantOp::create(rewriter, get.getLoc(), value);
  rewriter.replaceOp(get, rewriter.createOrFold<tensor::CastOp>(
                              get.getLoc(), get.getType(), constant));
  return success();
}

static LogicalResult inlineSymbols(ModuleOp module) {
  SmallVector<TensorSymbolOpInterface> symbols(
      module.getOps<TensorSymbolOpInterface>());
  SymbolData data;
  for (TensorSymbolOpInterface symbol : symbols) {
    DenseElementsAttr value = readData(symbol);
    if (!value)
      return failure();
    data[symbol.getSymNameAttr()] = value;
  }

  WalkResult result = module.walk([&](Operation *op) -> WalkResult {
    if (auto get = dyn_cast<GetOp>(op))
      return inlineGet(get, data);
    if (auto function = dyn_cast<func::FuncOp>(op))
      return giveInitialValues(function, data);
    if (isa<SetOp>(op))
      return op->emitOpError("must be lifted before symbols are inlined");
    return success();
  });
  if (result.wasInterrupted())
    return failure();
  for (TensorSymbolOpInterface symbol : symbols)
    symbol.erase();
  return success();
}

namespace {
struct InlineSymbolsPass
    : rnnexport::impl::InlineSymbolsBase<InlineSymbolsPass> {
  void runOnOperation() override {
    if (failed(inlineSymbols(getOperation())))
      signalPassFailure();
  }
};
} // namespace
