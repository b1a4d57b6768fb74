// Turns the stateful form of a program into pure functions. Each entry takes
// all the lifted symbols, and returns those that it writes.

#include "Symbols.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_LIFT
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

namespace {

/// Replaces reads and writes with values that flow through the control ops. A
/// piece of state is known by the function argument that holds it on entry.
class StateThreader {
public:
  /// The present value of each piece of state that has been written.
  using Current = DenseMap<Value, Value>;

  explicit StateThreader(MLIRContext *context) : rewriter(context) {}

  void bind(StringAttr symbol, Value argument) { arguments[symbol] = argument; }

  /// The state that `op` reads or writes, if it is being lifted.
  Value getState(Operation *op) const {
    if (auto get = dyn_cast<GetOp>(op))
      return arguments.lookup(get.getSymbolAttr().getAttr());
    if (auto set = dyn_cast<SetOp>(op))
      return arguments.lookup(set.getSymbolAttr().getAttr());
    auto writeBack = dyn_cast<WriteBackOp>(op);
    return writeBack ? writeBack.getArgument() : Value();
  }

  void thread(Block &block, Current &current) {
    for (Operation &op : llvm::make_early_inc_range(block)) {
      if (op.getNumRegions() != 0) {
        threadRegions(&op, current);
        continue;
      }
      Value state = getState(&op);
      if (!state)
        continue;
      if (isa<GetOp>(op)) {
        rewriter.replaceOp(&op, valueOf(state, current));
        continue;
      }
      current[state] = getWritten(&op, state);
      rewriter.eraseOp(&op);
    }
  }

private:
  static Value valueOf(Value state, const Current &current) {
    return current.lookup_or(state, state);
  }

  Value getWritten(Operation *write, Value state) {
    rewriter.setInsertionPoint(write);
    Location loc = write->getLoc();
    Value value = write->getOperand(0);
    if (isa<SetOp>(write))
      return rewriter.createOrFold<tensor::CastOp>(loc, state.getType(), value);
    auto type = cast<ShapedType>(state.getType());
    for (int64_t axis : llvm::seq(type.getRank())) {
      if (!type.isDynamicDim(axis))
        continue;
      Value actual = sizeOf(rewriter, loc, value, axis);
      assertSize(rewriter, loc, actual, sizeOf(rewriter, loc, state, axis),
                 "size of a mutated input along axis " + Twine(axis));
    }
    return value;
  }

  /// Gives `op` a result for `state`, whose position it returns.
  unsigned addResult(Operation *&op, Value state, const Current &current,
                     bool isBuffer) {
    if (auto loop = dyn_cast<CarryingLoopOpInterface>(op)) {
      bool resizes =
          isBuffer && !cast<ShapedType>(state.getType()).hasStaticShape();
      loop = appendCarried(rewriter, loop, valueOf(state, current), resizes);
      op = loop;
      return loop.getNumCarried() - 1;
    }
    if (isa<scf::ForOp, scf::WhileOp>(op)) {
      op->insertOperands(op->getNumOperands(), valueOf(state, current));
      for (Region &region : op->getRegions())
        region.addArgument(state.getType(), op->getLoc());
    } else if (isa<scf::IfOp>(op)) {
      scf::IfOp::ensureTerminator(op->getRegion(1), rewriter, op->getLoc());
    }
    op = insertResult(rewriter, op, op->getNumResults(), state.getType());
    return op->getNumResults() - 1;
  }

  void threadRegions(Operation *op, Current &current) {
    llvm::MapVector<Value, bool> isBuffer;
    op->walk([&](Operation *nested) {
      if (isa<SetOp, WriteBackOp>(nested))
        isBuffer[getState(nested)] = isa<SetOp>(nested);
    });
    llvm::MapVector<Value, unsigned> positions;
    for (auto [state, buffer] : isBuffer)
      positions[state] = addResult(op, state, current, buffer);

    auto loop = dyn_cast<CarryingLoopOpInterface>(op);
    for (Region &region : op->getRegions()) {
      Current inner = current;
      if (loop)
        for (auto [state, position] : positions)
          inner[state] = loop.getCarriedArguments(region)[position];
      else if (isa<scf::ForOp, scf::WhileOp>(op))
        for (auto [state, argument] :
             llvm::zip(llvm::make_first_range(positions),
                       region.getArguments().take_back(positions.size())))
          inner[state] = argument;
      for (Block &block : region)
        thread(block, inner);
      for (auto [state, position] : positions) {
        Value value = valueOf(state, inner);
        if (loop)
          setOutgoing(rewriter, loop, region, position, value);
        else
          region.front().back().insertOperands(
              region.front().back().getNumOperands(), value);
      }
    }
    for (auto [state, position] : positions)
      current[state] = op->getResult(position);
  }

  IRRewriter rewriter;
  DenseMap<StringAttr, Value> arguments;
};

struct LiftPass : rnnexport::impl::LiftBase<LiftPass> {
  using LiftBase::LiftBase;
  void runOnOperation() override;
};

} // namespace

/// The symbols to lift: parameters, then buffers, then constants.
static SmallVector<TensorSymbolOpInterface> selectSymbols(ModuleOp module,
                                                          bool onlyMutable) {
  DenseSet<StringAttr> written;
  module.walk([&](SetOp op) { written.insert(op.getSymbolAttr().getAttr()); });
  SmallVector<TensorSymbolOpInterface> symbols;
  auto select = [&](auto range) {
    for (TensorSymbolOpInterface symbol : range)
      if (!onlyMutable || written.contains(symbol.getSymNameAttr()))
        symbols.push_back(symbol);
  };
  select(module.getOps<ParamOp>());
  select(module.getOps<BufferOp>());
  select(module.getOps<ConstantOp>());
  return symbols;
}

static DictionaryAttr describeArgument(TensorSymbolOpInterface symbol) {
  NamedAttrList attributes;
  attributes.set(attr::kRole,
                 StringAttr::get(symbol.getContext(), getRole(symbol)));
  attributes.set(attr::kName, symbol.getSymNameAttr());
  attributes.set(attr::kSymbol,
                 FlatSymbolRefAttr::get(symbol.getSymNameAttr()));
  if (StringAttr dtype = symbol.getDtypeAttr())
    attributes.set(attr::kDType, dtype);
  return attributes.getDictionary(symbol.getContext());
}

static DictionaryAttr describeUpdate(func::FuncOp entry, unsigned target,
                                     StringRef role) {
  Builder builder(entry);
  NamedAttrList attributes;
  attributes.set(attr::kRole, builder.getStringAttr(role));
  attributes.set(attr::kTarget, builder.getI64IntegerAttr(target));
  for (StringRef name : {attr::kName, attr::kDType})
    if (Attribute value = entry.getArgAttr(target, name))
      attributes.set(name, value);
  return attributes.getDictionary(entry.getContext());
}

/// Refuses an access whose place in the order of execution cannot be followed.
static LogicalResult checkAccess(Operation *access, Value state,
                                 func::FuncOp entry) {
  // Upstream takes what `scf.for` carries to keep its sizes.
  bool mayResize =
      isa<SetOp>(access) && !cast<ShapedType>(state.getType()).hasStaticShape();
  for (Operation *op = access->getParentOp(); op != entry;
       op = op->getParentOp()) {
    bool canRead = !op->hasTrait<OpTrait::IsIsolatedFromAbove>();
    bool canWrite =
        isa<WhileOp, LoopForOp, CondOp, scf::IfOp, scf::WhileOp>(op) ||
        (isa<scf::ForOp>(op) && !mayResize);
    if (isa<GetOp>(access) ? !canRead : !canWrite)
      return access->emitOpError("cannot be lifted out of ") << op->getName();
  }
  return success();
}

static LogicalResult
refuseAccessesElsewhere(ModuleOp module, ArrayRef<func::FuncOp> entries,
                        ArrayRef<TensorSymbolOpInterface> symbols) {
  DenseSet<StringRef> lifted;
  for (TensorSymbolOpInterface symbol : symbols)
    lifted.insert(symbol.getSymNameAttr().getValue());
  auto check = [&](Operation *op) -> WalkResult {
    if (llvm::is_contained(entries, op))
      return WalkResult::skip();
    if (isa<WriteBackOp>(op) ||
        (isa<GetOp>(op) && lifted.contains(cast<GetOp>(op).getSymbol())) ||
        isa<SetOp>(op))
      return op->emitOpError("cannot be lifted outside the entry function");
    return success();
  };
  return failure(module.walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

static LogicalResult lift(func::FuncOp entry,
                          ArrayRef<TensorSymbolOpInterface> symbols) {
  Builder builder(entry);
  for (unsigned position : llvm::seq(entry.getNumArguments()))
    entry.setArgAttr(position, attr::kRole,
                     builder.getStringAttr(role::kInput));
  for (unsigned position : llvm::seq(entry.getNumResults()))
    entry.setResultAttr(position, attr::kRole,
                        builder.getStringAttr(role::kOutput));

  StateThreader threader(entry.getContext());
  unsigned lifted = 0;
  for (TensorSymbolOpInterface symbol : symbols) {
    if (failed(entry.insertArgument(lifted, symbol.getTensorType(),
                                    describeArgument(symbol), symbol.getLoc())))
      return failure();
    threader.bind(symbol.getSymNameAttr(), entry.getArgument(lifted++));
  }
  WalkResult accesses = entry.walk([&](Operation *op) -> WalkResult {
    Value state = threader.getState(op);
    return state ? checkAccess(op, state, entry) : success();
  });
  if (accesses.wasInterrupted())
    return failure();

  StateThreader::Current current;
  threader.thread(entry.front(), current);
  unsigned updates = 0;
  for (auto [position, argument] : llvm::enumerate(entry.getArguments())) {
    Value value = current.lookup(argument);
    if (!value)
      continue;
    StringRef kind =
        position < lifted ? role::kBufferUpdate : role::kInputUpdate;
    if (failed(entry.insertResult(updates, value.getType(),
                                  describeUpdate(entry, position, kind))))
      return failure();
    entry.front().back().insertOperands(updates++, value);
  }
  return success();
}

void LiftPass::runOnOperation() {
  // Unlifting first lets a partly lifted program be lifted further.
  FailureOr<SmallVector<func::FuncOp>> entries = unliftEntries(getOperation());
  if (failed(entries))
    return signalPassFailure();
  SmallVector<TensorSymbolOpInterface> symbols =
      selectSymbols(getOperation(), onlyMutable);
  if (failed(refuseAccessesElsewhere(getOperation(), *entries, symbols)))
    return signalPassFailure();
  for (func::FuncOp entry : *entries)
    if (failed(lift(entry, symbols)))
      return signalPassFailure();
}
