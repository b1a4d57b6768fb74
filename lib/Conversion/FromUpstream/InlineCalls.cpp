// Upstream's inliner canonicalizes what has not been verified yet, and declines
// functions that are marked `no_inline` or hold a host's ops.

#include "Support/Walks.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_INLINECALLS
#include "rnnexport/Conversion/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// A few dozen functions that each call the next twice would fill any memory.
constexpr int64_t kMostInlinedOps = 1 << 21;

/// Whether the op is valid only where it stands in its function.
static bool dependsOnFunction(Operation *op) {
  return isa<WriteBackOp>(op) ||
         (isa_and_present<affine::AffineDialect>(op->getDialect()) &&
          !isa<affine::AffineApplyOp, affine::AffineMaxOp, affine::AffineMinOp>(
              op));
}

namespace {
class CallInliner {
public:
  explicit CallInliner(ModuleOp module) : symbols(module) {}

  /// Inlines the calls in `root`, and those that they bring.
  void inlineWithin(Operation *root, func::FuncOp origin);

  bool hasChanged = false;

private:
  func::FuncOp calleeOf(Operation *call);
  void inlineCall(CallOpInterface call, func::FuncOp callee);

  SymbolTable symbols;
  /// The functions that are being inlined into each other.
  DenseSet<Operation *> active;
  int64_t inlinedOps = 0;
};
} // namespace

func::FuncOp CallInliner::calleeOf(Operation *call) {
  if (auto direct = dyn_cast<func::CallOp>(call))
    return symbols.lookup<func::FuncOp>(direct.getCallee());
  auto indirect = dyn_cast<func::CallIndirectOp>(call);
  auto constant = indirect
                      ? indirect.getCallee().getDefiningOp<func::ConstantOp>()
                      : nullptr;
  return constant ? symbols.lookup<func::FuncOp>(constant.getValue()) : nullptr;
}

void CallInliner::inlineCall(CallOpInterface call, func::FuncOp callee) {
  OpBuilder builder(call);
  IRMapping mapping;
  mapping.map(callee.getArguments(), call.getArgOperands());
  SmallVector<Operation *> copies;
  for (Operation &op : callee.front().without_terminator()) {
    copies.push_back(builder.clone(op, mapping));
    copies.back()->walk([&](Operation *copy) {
      copy->setLoc(CallSiteLoc::get(copy->getLoc(), call.getLoc()));
      ++inlinedOps;
    });
  }
  for (auto [result, returned] :
       llvm::zip(call->getResults(), callee.front().back().getOperands()))
    result.replaceAllUsesWith(mapping.lookup(returned));
  call.erase();
  hasChanged = true;
  for (Operation *copy : copies)
    inlineWithin(copy, callee);
}

void CallInliner::inlineWithin(Operation *root, func::FuncOp origin) {
  active.insert(origin);
  for (auto call : collectOps<CallOpInterface>(root)) {
    func::FuncOp callee = calleeOf(call);
    if (callee && inlinedOps < kMostInlinedOps && !active.contains(callee) &&
        call->getParentOfType<ModuleOp>() == symbols.getOp() &&
        callee.getBody().hasOneBlock() &&
        isa<func::ReturnOp>(callee.front().back()) &&
        !containsOp(callee, dependsOnFunction))
      inlineCall(call, callee);
  }
  active.erase(origin);
}

/// Upstream's pass gives up on a module that holds an unknown op with a region.
static bool eraseUnusedFunctions(ModuleOp module) {
  DenseMap<StringAttr, Operation *> unused;
  SmallVector<Operation *> used;
  for (Operation &op : *module.getBody()) {
    if (auto function = dyn_cast<func::FuncOp>(op);
        function && !function.isPublic())
      unused[function.getSymNameAttr()] = function;
    else
      used.push_back(&op);
  }
  while (!used.empty() && !unused.empty())
    used.pop_back_val()->walk([&](Operation *op) {
      op->getAttrDictionary().walk([&](SymbolRefAttr name) {
        if (Operation *function = unused.lookup(name.getRootReference()))
          used.push_back(function);
        unused.erase(name.getRootReference());
      });
    });
  for (Operation *function : llvm::make_second_range(unused))
    function->erase();
  return !unused.empty();
}

namespace {
struct InlineCalls : rnnexport::impl::InlineCallsBase<InlineCalls> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    CallInliner inliner(module);
    for (auto function : module.getOps<func::FuncOp>())
      if (function.isPublic())
        inliner.inlineWithin(function, function);
    for (auto constant : collectOps<func::ConstantOp>(module))
      if (constant->use_empty())
        constant.erase();
    if (!eraseUnusedFunctions(module) && !inliner.hasChanged)
      markAllAnalysesPreserved();
  }
};
} // namespace
