// Turns a lifted function back into the stateful form.

#include "Symbols.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_UNLIFT
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// Recreates the symbol that inlining erased, from its argument's attributes.
/// Another entry may have done so.
static Operation *restoreSymbol(func::FuncOp entry, unsigned position,
                                StringRef kind, SymbolTable &table) {
  auto name = entry.getArgAttrOfType<StringAttr>(position, attr::kName);
  auto value = entry.getArgAttrOfType<ElementsAttr>(position, attr::kInitial);
  auto dtype = entry.getArgAttrOfType<StringAttr>(position, attr::kDType);
  BlockArgument argument = entry.getArgument(position);
  if (!name || !value || !isa<RankedTensorType>(argument.getType()))
    return nullptr;
  if (Operation *taken = table.lookup(name)) {
    auto symbol = dyn_cast<TensorSymbolOpInterface>(taken);
    bool isSame = symbol && symbol.getValueAttr() == value &&
                  symbol.getDtypeAttr() == dtype;
    return isSame ? taken : nullptr;
  }

  ImplicitLocOpBuilder builder(argument.getLoc(), entry);
  auto type = TypeAttr::get(argument.getType());
  Operation *symbol = nullptr;
  if (kind == role::kParameter)
    symbol = ParamOp::create(builder, name, type, value, dtype);
  else if (kind == role::kConstant)
    symbol = ConstantOp::create(builder, name, type, value, dtype);
  else
    symbol = BufferOp::create(builder, name, type, value, dtype,
                              kind == role::kBuffer ? UnitAttr()
                                                    : builder.getUnitAttr());
  table.insert(symbol);
  return symbol;
}

/// The symbol of each argument, or null for an input.
static FailureOr<SmallVector<TensorSymbolOpInterface>>
findSymbols(func::FuncOp entry) {
  SymbolTable table(entry->getParentOp());
  SmallVector<TensorSymbolOpInterface> symbols(entry.getNumArguments());
  for (auto [position, symbol] : llvm::enumerate(symbols)) {
    auto kind = entry.getArgAttrOfType<StringAttr>(position, attr::kRole);
    if (!kind || kind == role::kInput)
      continue;
    auto reference =
        entry.getArgAttrOfType<FlatSymbolRefAttr>(position, attr::kSymbol);
    symbol = dyn_cast_if_present<TensorSymbolOpInterface>(
        reference ? table.lookup(reference.getAttr())
                  : restoreSymbol(entry, position, kind, table));
    if (!symbol || getRole(symbol) != kind.getValue() ||
        symbol.getTensorType() != entry.getArgumentTypes()[position])
      return emitError(entry.getLoc())
             << "argument " << position << " stands for no " << kind.getValue()
             << " of its type";
  }
  return symbols;
}

/// Writes each update just before the return, and drops its result.
static LogicalResult writeUpdates(func::FuncOp entry,
                                  ArrayRef<TensorSymbolOpInterface> symbols) {
  Operation *terminator = entry.front().getTerminator();
  ImplicitLocOpBuilder builder(terminator->getLoc(), terminator);
  BitVector updates(entry.getNumResults());
  for (auto [position, value] : llvm::enumerate(terminator->getOperands())) {
    auto kind = entry.getResultAttrOfType<StringAttr>(position, attr::kRole);
    entry.removeResultAttr(position, builder.getStringAttr(attr::kRole));
    if (!kind || kind == role::kOutput)
      continue;
    updates.set(position);
    auto target =
        entry.getResultAttrOfType<IntegerAttr>(position, attr::kTarget);
    if (!target || !isa<RankedTensorType>(value.getType()))
      return emitError(entry.getLoc())
             << "result " << position << " must be a tensor with a target";

    BlockArgument argument =
        entry.getArgument(target.getValue().getZExtValue());
    TensorSymbolOpInterface symbol = symbols[argument.getArgNumber()];
    if (kind == role::kInputUpdate && !symbol)
      WriteBackOp::create(
          builder,
          builder.createOrFold<tensor::CastOp>(argument.getType(), value),
          argument);
    else if (kind == role::kBufferUpdate && symbol && isa<BufferOp>(*symbol))
      SetOp::create(builder, symbol.getSymNameAttr().getValue(), value);
    else
      return emitError(entry.getLoc())
             << "result " << position << " cannot be the " << kind.getValue()
             << " of argument " << argument.getArgNumber();
  }
  if (updates.none())
    return success();
  terminator->eraseOperands(updates);
  return entry.eraseResults(updates);
}

static LogicalResult unlift(func::FuncOp entry) {
  FailureOr<SmallVector<TensorSymbolOpInterface>> symbols = findSymbols(entry);
  if (failed(symbols) || failed(writeUpdates(entry, *symbols)))
    return failure();

  auto builder = OpBuilder::atBlockBegin(&entry.front());
  BitVector lifted(entry.getNumArguments());
  for (auto [position, symbol] : llvm::enumerate(*symbols)) {
    entry.removeArgAttr(position, attr::kRole);
    if (!symbol)
      continue;
    lifted.set(position);
    BlockArgument argument = entry.getArgument(position);
    if (!argument.use_empty())
      argument.replaceAllUsesWith(
          GetOp::create(builder, argument.getLoc(), argument.getType(),
                        symbol.getSymNameAttr().getValue()));
  }
  if (lifted.any() && failed(entry.eraseArguments(lifted)))
    return failure();

  auto isBlank = [](ArrayAttr all) {
    return all && llvm::all_of(all.getAsRange<DictionaryAttr>(),
                               [](DictionaryAttr one) { return one.empty(); });
  };
  if (isBlank(entry.getArgAttrsAttr()))
    entry.removeArgAttrsAttr();
  if (isBlank(entry.getResAttrsAttr()))
    entry.removeResAttrsAttr();
  return success();
}

FailureOr<SmallVector<func::FuncOp>> rnnexport::unliftEntries(ModuleOp module) {
  FailureOr<SmallVector<func::FuncOp>> entries = findEntries(module);
  if (failed(entries) || llvm::any_of(*entries, [](func::FuncOp entry) {
        return failed(unlift(entry));
      }))
    return failure();
  return entries;
}

namespace {
struct UnliftPass : rnnexport::impl::UnliftBase<UnliftPass> {
  void runOnOperation() override {
    if (failed(unliftEntries(getOperation())))
      signalPassFailure();
  }
};
} // namespace
