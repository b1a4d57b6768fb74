// LLVM, and the lowering of loops to branches, take about the square of a
// function's length. Sections of a bounded length make that linear.

#include "Codegen/Common/Passes.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Outline.h"
#include "Support/Walks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_SPLITFUNCTIONS
#include "Codegen/Common/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// About how many instructions the op becomes.
static int64_t lengthOf(Operation *op) {
  int64_t length = 0;
  op->walk([&](Operation *inner) {
    if (inner->hasTrait<OpTrait::ConstantLike>() ||
        isa<memref::GetGlobalOp>(inner))
      return;
    length += isa<memref::AllocOp, AssertOp>(inner) ? 10 : 1;
  });
  return length;
}

static void outlineSection(ArrayRef<Operation *> ops, SymbolTable &symbols) {
  const auto *call = llvm::find_if(ops, llvm::IsaPred<func::CallOp>);
  Location loc = (call == ops.end() ? ops.back() : *call)->getLoc();
  outline(ops, Outlined::Section, "section", loc, symbols);
}

namespace {
struct SplitFunctions : rnnexport::impl::SplitFunctionsBase<SplitFunctions> {
  using Base::Base;

  void split(Block &block, SymbolTable &symbols) {
    SmallVector<std::pair<Operation *, int64_t>> lengths;
    int64_t total = 0;
    for (Operation &op :
         llvm::make_early_inc_range(block.without_terminator())) {
      if (isa<scf::SCFDialect>(op.getDialect()))
        for (Region &region : op.getRegions())
          for (Block &inner : region)
            split(inner, symbols);
      total += lengths.emplace_back(&op, lengthOf(&op)).second;
    }
    if (total < 2 * length)
      return;
    SmallVector<Operation *> section;
    int64_t filled = 0;
    for (auto [op, added] : lengths) {
      section.push_back(op);
      filled += added;
      if (filled >= length || op == lengths.back().first) {
        outlineSection(section, symbols);
        section.clear();
        filled = 0;
      }
    }
  }

  void runOnOperation() override {
    if (!rnnabi::requireTarget(getOperation()))
      return signalPassFailure();
    SymbolTable symbols(getOperation());
    for (auto function : collectOps<func::FuncOp>(getOperation()))
      if (function.isPublic())
        split(function.front(), symbols);
  }
};
} // namespace
