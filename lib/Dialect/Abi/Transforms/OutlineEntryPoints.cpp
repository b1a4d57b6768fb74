#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/Abi/IR/MemoryPlan.h"
#include "Dialect/Abi/Transforms/Passes.h"
#include "ShapeFunction.h"
#include "Support/ShapeCleanup.h"
#include "Support/Simplify.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Runtime/ModelAbi.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_OUTLINEENTRYPOINTS
#include "Dialect/Abi/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

static LogicalResult verifyEntry(func::FuncOp entry) {
  if (!entry.getBody().hasOneBlock())
    return entry.emitError("the entry function needs a body of one block");
  for (Type type : llvm::concat<const Type>(entry.getArgumentTypes(),
                                            entry.getResultTypes())) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (!tensor || tensor.getRank() > model_runtime::abi::kMaxRank)
      return entry.emitError("arguments and results must be tensors of rank ")
             << model_runtime::abi::kMaxRank << " or less, but one is " << type;
  }
  return success();
}

/// Adds a function that returns success, and leaves the builder at its start.
static func::FuncOp createEntryPoint(ImplicitLocOpBuilder &builder,
                                     ModuleOp module, StringRef name) {
  Type pointer = LLVM::LLVMPointerType::get(builder.getContext());
  builder.setInsertionPointToEnd(module.getBody());
  auto function =
      func::FuncOp::create(builder, name,
                           builder.getFunctionType({pointer, pointer, pointer},
                                                   builder.getI32Type()));
  builder.setInsertionPointToStart(function.addEntryBlock());
  Value success = arith::ConstantIntOp::create(builder, 0, 32);
  func::ReturnOp::create(builder, success);
  builder.setInsertionPointToStart(&function.front());
  return function;
}

static void publishResult(ImplicitLocOpBuilder &builder, int64_t position,
                          Value result) {
  auto type = cast<RankedTensorType>(result.getType());
  SmallVector<Value> sizes;
  for (int64_t axis : llvm::seq(type.getRank()))
    sizes.push_back(builder.createOrFold<tensor::DimOp>(result, axis));
  // The runtime has a static shape from the descriptor.
  if (!type.hasStaticShape())
    rnnabi::ResultShapeOp::create(builder, position, sizes);
  Value buffer = bufferization::ToBufferOp::create(
      builder, bufferization::getMemRefTypeWithFullyDynamicLayout(type), result,
      /*read_only=*/true);
  rnnabi::PublishOp::create(builder, position, buffer);
}

static func::FuncOp outlineRun(ImplicitLocOpBuilder &builder, ModuleOp module,
                               func::FuncOp entry) {
  func::FuncOp run = createEntryPoint(builder, module, "rnnexport_model_run");
  IRMapping values;
  for (BlockArgument argument : entry.getArguments()) {
    auto type = cast<RankedTensorType>(argument.getType());
    Value buffer = rnnabi::ArgumentOp::create(
        builder, MemRefType::get(type.getShape(), type.getElementType()),
        argument.getArgNumber());
    Value tensor = bufferization::ToTensorOp::create(
        builder, type, buffer, /*restrict=*/true, /*writable=*/false);
    values.map(argument, tensor);
  }
  for (Operation &op : entry.front().without_terminator())
    builder.clone(op, values);
  for (OpOperand &result : entry.front().getTerminator()->getOpOperands())
    publishResult(builder, result.getOperandNumber(),
                  values.lookup(result.get()));
  SmallVector<int64_t> nextArguments;
  for (unsigned result : llvm::seq(entry.getNumResults())) {
    auto target = entry.getResultAttrOfType<IntegerAttr>(result, attr::kTarget);
    nextArguments.push_back(target ? target.getInt() : -1);
  }
  run->setAttr(rnnabi::kNextArguments,
               builder.getDenseI64ArrayAttr(nextArguments));
  int64_t states =
      llvm::count_if(entry.getArguments(), [&](BlockArgument each) {
        auto kind = entry.getArgAttrOfType<StringAttr>(each.getArgNumber(),
                                                       attr::kRole);
        return kind && !kind.empty() && kind != role::kInput;
      });
  run->setAttr(rnnabi::kStateCount, builder.getI64IntegerAttr(states));
  entry.erase();
  return run;
}

namespace {
struct OutlineEntryPoints
    : rnnexport::impl::OutlineEntryPointsBase<OutlineEntryPoints> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
    if (functions.size() != 1) {
      emitError(module.getLoc(), "expected one function to compile, found ")
          << functions.size();
      return signalPassFailure();
    }
    if (failed(verifyEntry(functions.front())))
      return signalPassFailure();

    ImplicitLocOpBuilder builder(functions.front().getLoc(), &getContext());
    func::FuncOp run = outlineRun(builder, module, functions.front());
    RewritePatternSet patterns(&getContext());
    populateShapeCleanupPatterns(patterns);
    simplifyGreedily(run, std::move(patterns));
    createEntryPoint(builder, module, "rnnexport_model_shapes");
    emitResultShapes(builder, run);
  }
};
} // namespace
