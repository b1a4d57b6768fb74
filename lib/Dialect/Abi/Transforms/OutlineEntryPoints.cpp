#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/Abi/IR/EntryPoints.h"
#include "Dialect/Abi/IR/MemoryPlan.h"
#include "Dialect/Abi/Transforms/Passes.h"
#include "ShapeFunction.h"
#include "Support/ShapeCleanup.h"
#include "Support/Simplify.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNExport/IR/StreamAttributes.h"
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
  if (!entry.isPublic())
    return entry.emitError("a private function must be inlined to be compiled");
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

namespace {
/// Numbers the arguments and results of all entries as the runtime's tables
/// do: in turn, but with the state only once.
struct Numbering {
  int64_t inputsBefore = 0, resultsBefore = 0;
};
} // namespace

static int64_t countState(func::FuncOp entry) {
  return llvm::count_if(entry.getArguments(), [&](BlockArgument each) {
    auto kind =
        entry.getArgAttrOfType<StringAttr>(each.getArgNumber(), attr::kRole);
    return kind && !kind.empty() && kind != role::kInput;
  });
}

/// The state that counts the steps of a recording, on which the sizes of a
/// chunk's results depend. On a device, reading it would cost a wait.
static SmallVector<int64_t> findPositions(ArrayRef<func::FuncOp> entries) {
  SmallVector<int64_t> positions;
  rnnabi::TargetAttr target = rnnabi::targetOf(entries.front());
  if (target && target.getDevice())
    return positions;
  for (func::FuncOp entry : entries)
    if (auto stream = StreamInfo::read(entry->getAttr(attr::kStream)))
      for (int64_t state : llvm::seq(countState(entry)))
        if (entry.getArgAttr(state, attr::kName) == stream->position.getAttr())
          positions.push_back(state);
  return positions;
}

/// Moves `numbering` past the entry.
static void fillRun(ImplicitLocOpBuilder &builder, func::FuncOp run,
                    func::FuncOp entry, Numbering &numbering) {
  int64_t states = countState(entry);
  auto positionOf = [&](int64_t argument) {
    return argument < states ? argument : argument + numbering.inputsBefore;
  };
  IRMapping values;
  for (BlockArgument argument : entry.getArguments()) {
    auto type = cast<RankedTensorType>(argument.getType());
    Value buffer = rnnabi::ArgumentOp::create(
        builder, MemRefType::get(type.getShape(), type.getElementType()),
        positionOf(argument.getArgNumber()));
    Value tensor = bufferization::ToTensorOp::create(
        builder, type, buffer, /*restrict=*/true, /*writable=*/false);
    values.map(argument, tensor);
  }
  for (Operation &op : entry.front().without_terminator())
    builder.clone(op, values);
  for (OpOperand &result : entry.front().getTerminator()->getOpOperands())
    publishResult(builder, numbering.resultsBefore + result.getOperandNumber(),
                  values.lookup(result.get()));
  SmallVector<int64_t> nextArguments(numbering.resultsBefore, -1);
  for (unsigned result : llvm::seq(entry.getNumResults())) {
    auto target = entry.getResultAttrOfType<IntegerAttr>(result, attr::kTarget);
    nextArguments.push_back(target ? positionOf(target.getInt()) : -1);
  }
  run->setAttr(rnnabi::kNextArguments,
               builder.getDenseI64ArrayAttr(nextArguments));
  run->setAttr(rnnabi::kStateCount, builder.getI64IntegerAttr(states));
  numbering.inputsBefore += entry.getNumArguments() - states;
  numbering.resultsBefore += entry.getNumResults();
}

namespace {
struct OutlineEntryPoints
    : rnnexport::impl::OutlineEntryPointsBase<OutlineEntryPoints> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto entries = llvm::to_vector(module.getOps<func::FuncOp>());
    if (entries.empty()) {
      emitError(module.getLoc(), "there is no function to compile");
      return signalPassFailure();
    }
    Numbering numbering;
    SmallVector<int64_t> positions = findPositions(entries);
    for (auto [method, entry] : llvm::enumerate(entries)) {
      if (failed(verifyEntry(entry)))
        return signalPassFailure();
      ImplicitLocOpBuilder builder(entry.getLoc(), &getContext());
      func::FuncOp run = createEntryPoint(
          builder, module,
          rnnabi::entryPointName(rnnabi::kRunFunction, method));
      fillRun(builder, run, entry, numbering);
      entry.erase();
      RewritePatternSet patterns(&getContext());
      populateShapeCleanupPatterns(patterns);
      simplifyGreedily(run, std::move(patterns));
      createEntryPoint(builder, module,
                       rnnabi::entryPointName(rnnabi::kShapesFunction, method));
      emitResultShapes(builder, run, positions);
    }
  }
};
} // namespace
