#include "Rows.h"

#include "Analysis/Effects.h"
#include "Support/Bytes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

Polynomial Rows::count() const {
  auto [stage, axis] = stageAxes.front();
  return Stage(stage, Layouts()).domain[axis];
}

/// Whether the op touches only the row's own part of the divided roots.
static bool staysInRow(const Nest &nest, unsigned axis, const Effects &divided,
                       Rows &rows) {
  auto op = cast<linalg::LinalgOp>(nest.op);
  AffineExpr row = getAffineDimExpr(nest.parallel[axis], op.getContext());
  for (auto [operand, access] : llvm::zip(op->getOpOperands(), nest.accesses)) {
    if (!access.root || !divided.mayWrite(access.root))
      continue;
    std::optional<unsigned> found =
        op.getMatchingIndexingMap(&operand).getResultPosition(row);
    if (!found || !rows.proof.claim(operand.get(), *found))
      return false;
  }
  return true;
}

static SmallVector<unsigned> axesOfSize(const Stage &stage,
                                        const Polynomial &count) {
  // The gates of a point lie along the last axis.
  unsigned axes = stage.domain.size() - (stage.gates > 1 ? 1 : 0);
  return llvm::filter_to_vector(llvm::seq(axes), [&](unsigned axis) {
    return stage.domain[axis] == count;
  });
}

static bool divideStage(const Stage &stage, const Polynomial &count,
                        const Effects &divided, Rows &rows) {
  for (unsigned axis : axesOfSize(stage, count)) {
    Rows tried = rows;
    tried.stageAxes[stage.op] = axis;
    if (llvm::all_of(stage.nests, [&](const Nest &nest) {
          return staysInRow(nest, axis, divided, tried);
        })) {
      rows = tried;
      return true;
    }
  }
  return false;
}

/// Whether nothing needs a buffer's contents once the loop has ended.
static bool endsWith(Value buffer, Operation *loop) {
  return llvm::all_of(buffer.getUsers(), [&](Operation *user) {
    if (isView(user))
      return endsWith(user->getResult(0), loop);
    return isa<memref::DeallocOp>(user) || loop->isProperAncestor(user) ||
           (isa<linalg::LinalgOp>(user) &&
            user->getParentOp()->getBlock() == loop->getBlock() &&
            user->getParentOp()->isBeforeInBlock(loop));
  });
}

static bool canReplicate(const SetVector<Value> &roots, Operation *loop) {
  // What is left of shared memory beside the most weights.
  int64_t room = 2048;
  for (Value root : roots) {
    auto alloc = root.getDefiningOp<memref::AllocOp>();
    if (!alloc || !alloc.getType().hasStaticShape() ||
        alloc->getBlock() != loop->getBlock() || !endsWith(root, loop))
      return false;
    int64_t count = alloc.getType().getNumElements();
    if (count > room)
      return false;
    room -= (count * elementBytes(alloc.getType().getElementType())) + 16;
  }
  return room >= 0;
}

static std::optional<Rows> divide(Operation *loop, ArrayRef<Stage> stages,
                                  const Polynomial &count) {
  Effects divided, repeated;
  for (const Stage &stage : stages)
    (axesOfSize(stage, count).empty() ? repeated : divided)
        .add(effectsOnMemory(stage.op));
  loop->walk([&](Operation *op) {
    if (isa<memref::LoadOp, memref::StoreOp>(op))
      repeated.add(effectsOnMemory(op));
  });
  auto isDivided = [&](Value root) { return divided.mayWrite(root); };
  if (llvm::any_of(repeated.reads, isDivided) ||
      llvm::any_of(repeated.writes, isDivided) ||
      !canReplicate(repeated.writes, loop))
    return std::nullopt;

  Rows rows;
  rows.replicated = repeated.writes;
  for (const Stage &stage : stages) {
    auto isProduct = [](const Nest &nest) { return !nest.factors().empty(); };
    if (axesOfSize(stage, count).empty()
            ? llvm::any_of(stage.nests, isProduct) || !stage.points().constant()
            : !divideStage(stage, count, divided, rows))
      return std::nullopt;
  }
  if (!rows.proof.holdsIn(loop))
    return std::nullopt;
  return rows;
}

std::optional<Rows> Rows::find(Operation *loop, ArrayRef<Stage> stages) {
  SmallVector<Polynomial> counts;
  for (const Stage &stage : stages)
    for (unsigned axis : llvm::seq<unsigned>(stage.domain.size()))
      if (const Polynomial &size = stage.domain[axis];
          (axis == 0 || !size.constant()) && !axesOfSize(stage, size).empty() &&
          size.isDefinedOutside(loop) && !llvm::is_contained(counts, size))
        counts.push_back(size);
  for (const Polynomial &count : counts)
    if (std::optional<Rows> rows = divide(loop, stages, count))
      return rows;
  return std::nullopt;
}
