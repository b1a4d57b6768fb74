// Names all that is outside the contract, before a later pass trips over it.

#include "Contract.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Runtime/ModelAbi.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_CHECKCONTRACT
#include "rnnexport/Conversion/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::upstream;
using llvm::formatv;

/// A module that vouches for itself may be lowered further than the contract:
/// `--rnnexport-lower-to-linalg` keeps growing tensors in memrefs, for one.
static bool isOnBuffersOrVectors(Operation *op) {
  StringRef dialect = op->getName().getDialectNamespace();
  auto isLowered = llvm::IsaPred<MemRefType, VectorType>;
  return llvm::is_contained({"bufferization", "memref", "vector"}, dialect) ||
         (verdictOn(op->getName()) == Verdict::Kept &&
          (llvm::any_of(op->getOperandTypes(), isLowered) ||
           llvm::any_of(op->getResultTypes(), isLowered)));
}

static std::string whyPortRefused(Type type) {
  if (std::string reason = whyRefused(type); !reason.empty())
    return reason;
  if (isa<ComplexType>(getElementTypeOrSelf(type)))
    return "a complex argument or result is not supported; give it a real type "
           "with a last axis of 2, and rnnexport.dtype";
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (tensor && tensor.getRank() > model_runtime::abi::kMaxRank)
    return formatv("an argument or a result has rank {0}, expected at most {1}",
                   tensor.getRank(), model_runtime::abi::kMaxRank);
  return "";
}

namespace {
class ContractVerifier {
public:
  explicit ContractVerifier(ModuleOp module) : module(module) {}

  LogicalResult run();

private:
  void report(Location loc, const std::string &message);
  void visit(Operation *op);
  void visitFunction(FunctionOpInterface function);
  std::string whyNotInlined(func::CallOp call);
  bool isRecursive(func::FuncOp function);

  ModuleOp module;
  SymbolTableCollection symbols;
  DenseSet<std::pair<Location, StringAttr>> reported;
  DenseMap<Operation *, bool> recursive;
  /// Ops that the pipeline would have replaced, but for the other faults.
  SmallVector<Operation *> unconverted;
};
} // namespace

void ContractVerifier::report(Location loc, const std::string &message) {
  if (message.empty())
    return;
  // An inlined op is named once, however often its function is called.
  Location origin = loc;
  while (auto site = dyn_cast<CallSiteLoc>(origin))
    origin = site.getCallee();
  if (reported.insert({origin, StringAttr::get(loc.getContext(), message)})
          .second)
    emitError(loc, message);
}

bool ContractVerifier::isRecursive(func::FuncOp function) {
  auto [known, isNew] = recursive.try_emplace(function);
  if (!isNew)
    return known->second;
  SetVector<Operation *> reached;
  auto addCallees = [&](Operation *caller) {
    caller->walk([&](func::CallOp call) {
      if (Operation *callee =
              symbols.lookupNearestSymbolFrom(call, call.getCalleeAttr()))
        reached.insert(callee);
    });
  };
  addCallees(function);
  for (size_t done = 0; done < reached.size(); ++done)
    addCallees(reached[done]);
  return known->second = reached.contains(function);
}

std::string ContractVerifier::whyNotInlined(func::CallOp call) {
  auto callee =
      symbols.lookupNearestSymbolFrom<func::FuncOp>(call, call.getCalleeAttr());
  if (!callee || callee.isExternal())
    return formatv("'{0}' has no body, and a model links to nothing else; "
                   "define it in this module",
                   call.getCallee());
  if (isRecursive(callee))
    return formatv("'{0}' is recursive; write it as a loop", call.getCallee());
  return "";
}

void ContractVerifier::visitFunction(FunctionOpInterface function) {
  if (function.isExternal())
    return;
  if (!function.getFunctionBody().hasOneBlock())
    report(function.getLoc(),
           "a function must be one block; use scf for control flow");
  if (!function.isPublic())
    return;
  for (BlockArgument argument : function.getArguments())
    report(argument.getLoc(), whyPortRefused(argument.getType()));
  for (Type type : function.getResultTypes())
    report(function.getLoc(), whyPortRefused(type));
}

void ContractVerifier::visit(Operation *op) {
  if (module->hasAttr(attr::kChecked) && isOnBuffersOrVectors(op))
    return;
  // Its parent has the same types.
  if (op->hasTrait<OpTrait::IsTerminator>() &&
      verdictOn(op->getName()) != Verdict::Refused)
    return;
  std::string reason = whyRefused(op);
  if (!reason.empty())
    return report(op->getLoc(), reason);
  if (auto function = dyn_cast<FunctionOpInterface>(op))
    visitFunction(function);
  else if (auto call = dyn_cast<func::CallOp>(op))
    reason = whyNotInlined(call);
  else if (auto call = dyn_cast<func::CallIndirectOp>(op);
           call && !call.getCallee().getDefiningOp<func::ConstantOp>())
    reason = "the function that is called must be known when compiling; call "
             "each one in a branch of its own";
  else if (op->getParentOp() == module &&
           !isa<TensorSymbolOpInterface, ml_program::GlobalOp>(op))
    reason = formatv("'{0}' must be inside a function", op->getName());
  else if (isa<scf::ExecuteRegionOp>(op) && !op->getRegion(0).hasOneBlock())
    reason = "scf.execute_region must be one block; use scf for control flow";
  report(op->getLoc(), reason);

  auto constant = dyn_cast<arith::ConstantOp>(op);
  if (verdictOn(op->getName()) == Verdict::Rewritten ||
      (constant &&
       isa<DenseResourceElementsAttr, SparseElementsAttr>(constant.getValue())))
    unconverted.push_back(op);
}

LogicalResult ContractVerifier::run() {
  module.getBody()->walk<WalkOrder::PreOrder>(
      [&](Operation *op) { visit(op); });
  if (!reported.empty())
    return failure();
  for (Operation *op : unconverted)
    report(op->getLoc(),
           isa<func::CallOp>(op)
               ? "the call is not inlined: --rnnexport-from-upstream has not "
                 "run, or the calls nest into millions of ops"
               : formatv("'{0}' is not in our form, to which "
                         "--rnnexport-from-upstream brings it",
                         op->getName())
                     .str());
  return success(reported.empty());
}

static void listOps(MLIRContext &context) {
  for (RegisteredOperationName name : context.getRegisteredOperations())
    if (isContractDialect(name.getDialectNamespace()))
      llvm::outs() << name
                   << (verdictOn(name) == Verdict::Refused ? " refused\n"
                                                           : " taken\n");
}

namespace {
struct CheckContract : rnnexport::impl::CheckContractBase<CheckContract> {
  using Base::Base;

  void runOnOperation() override {
    if (list)
      listOps(getContext());
    else if (failed(ContractVerifier(getOperation()).run()))
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
