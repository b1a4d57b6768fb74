// docs/architecture.md explains how a stream is planned and built.

#include "Dialect/RNNExport/Transforms/Symbols.h"
#include "Emit/Entries.h"
#include "Prepare.h"
#include "Rules/Planner.h"
#include "Rules/Rules.h"
#include "Support/Elementwise.h"
#include "Support/Walks.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/IR/StreamAttributes.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_STREAM
#include "rnnexport/Conversion/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

constexpr StringLiteral kStatePrefix = "rnnexport.stream.";

/// Reads a label such as `T` or `4*T + 2`. Null if it is another axis's.
static Count readLabel(StringRef label, StringRef axis) {
  if (label == axis)
    return Count::identity();
  uint32_t times = 1, offset = 0;
  if (!label.consumeInteger(10, times) && !label.consume_front("*"))
    return {};
  if (!label.consume_front(axis) || times == 0)
    return {};
  bool adds = label.consume_front(" + ");
  if ((adds || label.consume_front(" - ")) ? label.getAsInteger(10, offset)
                                           : !label.empty())
    return {};
  return Count::identity() * times +
         (adds ? int64_t(offset) : -int64_t(offset));
}

/// Other compilers label no axis. A single dynamic one can only be time.
static void labelOnlyDynamicAxis(func::FuncOp entry, StringRef axis) {
  SmallVector<std::pair<BlockArgument, int64_t>> dynamic;
  for (BlockArgument input : entry.getArguments()) {
    auto type = dyn_cast<RankedTensorType>(input.getType());
    if (!type || entry.getArgAttr(input.getArgNumber(), attr::kAxes))
      return;
    for (int64_t position : llvm::seq(type.getRank()))
      if (type.isDynamicDim(position))
        dynamic.emplace_back(input, position);
  }
  if (dynamic.size() != 1)
    return;
  auto [input, position] = dynamic.front();
  SmallVector<StringRef> labels(typeOf(input).getRank(), "");
  labels[position] = axis;
  entry.setArgAttr(input.getArgNumber(), attr::kAxes,
                   Builder(entry).getStrArrayAttr(labels));
}

/// The first of the inputs tells the time.
static FailureOr<Lessons> findTimeAxes(func::FuncOp entry, StringRef axis) {
  SmallVector<std::tuple<BlockArgument, int64_t, Count>> found;
  for (BlockArgument input : entry.getArguments()) {
    auto labels =
        entry.getArgAttrOfType<ArrayAttr>(input.getArgNumber(), attr::kAxes);
    if (!isa<RankedTensorType>(input.getType()))
      return emitError(input.getLoc(),
                       "cannot stream: each input must be a ranked tensor");
    for (int64_t position : llvm::seq<int64_t>(labels ? labels.size() : 0)) {
      Count length = readLabel(cast<StringAttr>(labels[position]), axis);
      if (!length || !typeOf(input).isDynamicDim(position))
        continue;
      if (!found.empty() && std::get<0>(found.back()) == input)
        return emitError(input.getLoc())
               << "cannot stream: an input has two axes that run with '" << axis
               << "'";
      found.emplace_back(input, position, length);
    }
  }
  Lessons lessons;
  for (bool isOffset : {false, true})
    for (auto &[input, position, length] : found)
      if (isOffset == (length.at(0) != 0))
        lessons.inputs[input] = {position, length};
  return lessons;
}

/// What `flush` turned out not to need is not kept for it.
static bool eraseUnreadState(ModuleOp module) {
  DenseSet<StringRef> unread;
  for (BufferOp buffer : module.getOps<BufferOp>())
    if (buffer.getSymName().starts_with(kStatePrefix))
      unread.insert(buffer.getSymName());
  module.walk([&](GetOp read) { unread.erase(read.getSymbol()); });
  for (auto write : collectOps<SetOp>(module))
    if (unread.contains(write.getSymbol()))
      write.erase();
  for (BufferOp buffer : llvm::make_early_inc_range(module.getOps<BufferOp>()))
    if (unread.contains(buffer.getSymName()))
      buffer.erase();
  return !unread.empty();
}

namespace {
struct StreamPass : rnnexport::impl::StreamBase<StreamPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registerDescriptions(registry);
  }

  LogicalResult runSafely(OpPassManager &passes);
  LogicalResult simplify();
  LogicalResult normalize();
  LogicalResult streamEntry(func::FuncOp entry, const Lessons &lessons,
                            bool isOnly);
  LogicalResult streamEntries();

  void runOnOperation() override {
    if (failed(normalize()) || failed(streamEntries()) || failed(simplify()) ||
        (eraseUnreadState(getOperation()) && failed(simplify())))
      signalPassFailure();
  }
};
} // namespace

LogicalResult StreamPass::runSafely(OpPassManager &passes) {
  return avoidingUnsafeFolds(
      getOperation(), [&] { return runPipeline(passes, getOperation()); });
}

LogicalResult StreamPass::simplify() {
  OpPassManager passes(ModuleOp::getOperationName());
  passes.addPass(createCanonicalizerPass());
  passes.addPass(createCSEPass());
  passes.addPass(createCanonicalizerPass());
  return runSafely(passes);
}

/// Leaves entries that call nothing, read state first, and write it last.
LogicalResult StreamPass::normalize() {
  OpPassManager passes(ModuleOp::getOperationName());
  passes.addPass(createSplitComplex());
  passes.addPass(createInlinerPass());
  passes.addPass(createLift({/*onlyMutable=*/true}));
  passes.addPass(createUnlift());
  if (failed(runSafely(passes)) || failed(simplify()))
    return failure();
  for (auto entry : getOperation().getOps<func::FuncOp>()) {
    prepareLoops(entry);
    prepareSums(entry);
    prepareIndices(entry);
  }
  return simplify();
}

LogicalResult StreamPass::streamEntry(func::FuncOp entry,
                                      const Lessons &lessons, bool isOnly) {
  std::string method = methodNameOf(entry).str();
  bool isMain = isOnly || method == "forward";
  EntryOptions options = {StringAttr::get(&getContext(), axis),
                          isMain ? "flush" : method + "_flush",
                          kStatePrefix.str() + (isMain ? "" : method + "."),
                          oneFrame};
  for (auto other : getOperation().getOps<func::FuncOp>())
    if (methodNameOf(other) == options.flush)
      return emitError(other.getLoc())
             << "cannot stream: "
             << (entry->hasAttr(attr::kStream)
                     ? "the program already takes chunks"
                     : "a stream needs the name '" + options.flush +
                           "', which a method has");
  std::unique_ptr<Plan> plan = makePlan(entry, lessons);
  // Once unrolled, each trip can keep its own state and have its own delay.
  while (llvm::count_if(plan->obstructedLoops, [](Operation *loop) {
           return unroll(cast<LoopForOp>(loop));
         }) != 0) {
    if (failed(simplify()))
      return failure();
    plan = makePlan(entry, lessons);
  }
  SymbolTable symbols(getOperation());
  if (plan->obstacles.empty())
    buildEntries(*plan, symbols, options);
  for (const Blame &obstacle : plan->obstacles)
    emitError(obstacle.place) << "cannot stream: " << obstacle.reason;
  return success(plan->obstacles.empty());
}

LogicalResult StreamPass::streamEntries() {
  ModuleOp module = getOperation();
  FailureOr<SmallVector<func::FuncOp>> entries = findEntries(module);
  if (failed(entries))
    return failure();
  SmallVector<std::pair<func::FuncOp, Lessons>> timed;
  for (func::FuncOp entry : *entries) {
    labelOnlyDynamicAxis(entry, axis);
    FailureOr<Lessons> lessons = findTimeAxes(entry, axis);
    if (failed(lessons))
      return failure();
    if (!lessons->inputs.empty())
      timed.emplace_back(entry, std::move(*lessons));
  }
  if (timed.empty())
    return emitError(module.getLoc())
           << "cannot stream: no input has a dynamic axis named '"
           << StringRef(axis) << "'";
  bool hasFailed = false;
  for (auto &[entry, lessons] : timed)
    hasFailed |= failed(streamEntry(entry, lessons, timed.size() == 1));
  if (module->hasAttr(attr::kVersion))
    module->setAttr(attr::kVersion,
                    Builder(module).getI64IntegerAttr(kFormatVersion));
  return failure(hasFailed);
}
