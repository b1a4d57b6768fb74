#include "DeviceScalars.h"

#include "Support/Walks.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

/// Adds to `values` the dependent values that theirs are computed from.
static void addSources(SetVector<Value> &values, const Placement &placement) {
  for (size_t next = 0; next < values.size(); ++next) {
    Operation *op = values[next].getDefiningOp();
    if (op->getNumRegions() != 0)
      continue;
    values.insert_range(op->getResults());
    for (Value operand : op->getOperands())
      if (placement.dependent.contains(operand))
        values.insert(operand);
  }
}

static SetVector<Value> withSources(ValueRange values,
                                    const Placement &placement) {
  SetVector<Value> sources;
  for (Value value : values)
    if (placement.dependent.contains(value))
      sources.insert(value);
  addSources(sources, placement);
  return sources;
}

/// The operands that the host must have for an op that stays with it.
static SmallVector<Value> hostOperands(Operation *op,
                                       const Placement &placement) {
  if (auto slice = dyn_cast<memref::SubViewOp>(op))
    return slice.getSizes();
  if (auto expand = dyn_cast<memref::ExpandShapeOp>(op))
    return expand.getOutputShape();
  if (isAssert(op) || (op->getNumResults() != 0 &&
                       placement.dependent.contains(op->getResult(0))))
    return {};
  return op->getOperands();
}

static DenseSet<Value> findNeeded(const Placement &placement) {
  SmallVector<Value> operands;
  for (Operation *op : placement.others)
    operands.append(hostOperands(op, placement));
  for (const auto &group : placement.persistent)
    for (const Routine &routine : group.second.routines)
      if (routine.rows)
        operands.append(routine.rows->count().symbols());
  // The host also works out what would take a kernel too many parameters.
  auto checks = llvm::filter_to_vector(placement.others, isAssert);
  for (Operation *op :
       llvm::concat<Operation *const>(placement.onDevice, checks)) {
    SmallVector<Operation *> sources =
        sourcesOf(op, placement.dependent).takeVector();
    if (countParameters(sources) > kMostRecomputedParameters)
      op->walk([&](Operation *user) {
        llvm::append_range(operands, user->getOperands());
      });
  }
  DenseSet<Value> needed(llvm::from_range, withSources(operands, placement));

  // The host must not act on a value that a check has yet to approve.
  for (size_t known = 0; known != needed.size();) {
    known = needed.size();
    for (Operation *check : checks) {
      SetVector<Value> sources = withSources(check->getOperands(), placement);
      if (llvm::any_of(sources,
                       [&](Value source) { return needed.contains(source); }))
        needed.insert_range(sources);
    }
  }
  return needed;
}

static void readOnHost(memref::LoadOp load) {
  OpBuilder builder(load);
  load.replaceAllUsesWith(ReadOp::create(builder, load.getLoc(), load.getType(),
                                         load.getMemRef(), load.getIndices())
                              .getResult());
  load.erase();
}

void rnngpu::routeScalars(func::FuncOp function, Placement &placement,
                          KernelSet &set) {
  DenseSet<Value> needed = findNeeded(placement);
  SmallVector<memref::LoadOp> reads;
  auto route = [&](Value value, bool isNeeded) {
    if (!isNeeded)
      set.recomputed.insert(value);
    else if (auto load = value.getDefiningOp<memref::LoadOp>())
      reads.push_back(load);
  };

  SmallVector<Operation *> checks;
  for (Operation *op : placement.others) {
    for (Value result : op->getResults())
      if (placement.dependent.contains(result))
        route(result, needed.contains(result));
    if (isAssert(op) && llvm::any_of(op->getOperands(), [&](Value value) {
          return placement.dependent.contains(value) && !needed.contains(value);
        }))
      checks.push_back(op);
  }

  ImplicitLocOpBuilder builder(function.getLoc(), function.getContext());
  for (Operation *op : llvm::to_vector(placement.onDevice)) {
    for (Value result : op->getResults()) {
      if (isa<memref::LoadOp>(op) && needed.contains(result)) {
        placement.onDevice.remove(op);
        route(result, true);
      } else if (!result.use_empty()) {
        // The runtime takes slots back when the call returns.
        builder.setInsertionPointToStart(&function.front());
        Value slot = set.slots[result] = memref::AllocOp::create(
            builder, MemRefType::get({}, result.getType()));
        builder.setInsertionPointAfter(op);
        Value stored = memref::LoadOp::create(builder, slot);
        result.replaceAllUsesWith(stored);
        route(stored, needed.contains(result));
      }
    }
  }
  for (memref::LoadOp load : reads)
    readOnHost(load);
  placement.onDevice.insert_range(checks);
  set.hasChecks |= llvm::any_of(placement.onDevice, [](Operation *op) {
    return containsOp(op, isAssert);
  });
}
