#include "StagePlan.h"

#include "Analysis/Effects.h"
#include "Support/Walks.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

/// Past these, a point runs out of registers.
static constexpr int64_t kMostGates = 6;
static constexpr size_t kMostOperands = 48;
static constexpr int64_t kMostReductions = 3;

SmallVector<Polynomial> StagePlan::wideDomain() const {
  return nests.front().sizesOf(nests.front().parallel);
}

bool StagePlan::isWide(const Nest &nest) const {
  return nest.sizesOf(nest.parallel) == wideDomain();
}

bool StagePlan::fitsDomain(const Nest &nest) {
  if (isWide(nest))
    return true;
  SmallVector<Polynomial> wide = wideDomain();
  SmallVector<Polynomial> narrow = nest.sizesOf(nest.parallel);
  if (nest.isReduction() || narrow.size() != wide.size())
    return false;
  int64_t columns = wide.pop_back_val().constant().value_or(0);
  int64_t width = narrow.pop_back_val().constant().value_or(0);
  if (narrow != wide || width == 0 || columns == 0 || columns % width != 0)
    return false;
  if (gates > 1)
    return gates == columns / width;

  // Only an op that reads the gates is a reason to split the columns.
  gates = columns / width;
  auto feeds = [&](const Nest &earlier) {
    return llvm::any_of(nest.accesses, [&](const Access &access) {
      return access.root == earlier.accesses.back().root;
    });
  };
  return gates <= kMostGates && llvm::any_of(nests, feeds);
}

/// Products are tiled together, so they must agree on their rows and columns.
bool StagePlan::fitsSchedule(const Nest &nest) const {
  size_t operands = nest.accesses.size();
  int64_t reductions = nest.isReduction();
  auto rolesOf = [](const Nest &reduction) {
    std::optional<Product> product = Product::match(reduction);
    return product ? product->roles : SmallVector<Role>();
  };
  for (const Nest &earlier : nests) {
    operands += earlier.accesses.size();
    reductions += earlier.isReduction();
    if (nest.isReduction() && earlier.isReduction() &&
        rolesOf(nest) != rolesOf(earlier))
      return false;
  }
  return operands <= kMostOperands && reductions <= kMostReductions;
}

/// Whether each element that both accesses touch belongs to the same point.
bool StagePlan::coincide(const Nest &writer, const Access &written,
                         const Nest &other, const Access &access) const {
  if (isWide(writer) == isWide(other))
    return written == access;
  if (!isWide(writer))
    return false;
  int64_t width = wideDomain().back().constant().value_or(0) / gates;
  return llvm::any_of(llvm::seq(gates), [&](int64_t gate) {
    return shifted(written, gate * width) == access;
  });
}

/// The copy is right if `writer` alone changes the view, once on each trip of a
/// counted loop, and covers all of it.
bool StagePlan::mirror(Value view, const Nest &writer, const Access &written) {
  auto loop = dyn_cast<scf::ForOp>(writer.op->getParentOp());
  if (!loop || !loop.isDefinedOutsideOfLoop(view) ||
      !loop.getInductionVar().getType().isIndex())
    return false;
  for (Operation &op : *loop.getBody())
    if (&op != writer.op && effectsOnMemory(&op).mayWrite(written.root))
      return false;

  Layout layout = Layouts().of(view);
  Access whole{layout.root, layout.offset, {}};
  SmallVector<Polynomial> sizes;
  for (auto [size, stride] : llvm::zip(layout.sizes, layout.strides)) {
    if (size == 1)
      continue;
    sizes.push_back(size);
    whole.strides.push_back(stride);
  }
  if (!(whole == written) || sizes != writer.sizesOf(writer.parallel))
    return false;
  mirrored.insert(view);
  return true;
}

/// Whether what `writer` writes reaches `other` only within a point.
bool StagePlan::isSafe(const Nest &writer, const Nest &other,
                       bool writerIsLater) {
  for (unsigned output :
       llvm::seq(writer.inputCount, writer.op->getNumOperands())) {
    Access written = writer.pointAccess(output);
    auto overlaps = [&](Value root) {
      return root && mayAlias(root, written.root) && !isReadOnly(root);
    };
    auto gathers = [&](Operation *op) {
      auto load = dyn_cast<memref::LoadOp>(op);
      return load && overlaps(rootOf(load.getMemRef()));
    };
    if (containsOp(other.op, gathers))
      return false;
    for (auto [operand, access] : llvm::enumerate(other.accesses)) {
      if (!overlaps(access.root))
        continue;
      if (other.isReduction() && !other.isOutput(operand)) {
        if (!writerIsLater ||
            !mirror(other.op->getOperand(operand), writer, written))
          return false;
      } else if (!coincide(writer, written, other,
                           other.pointAccess(operand))) {
        return false;
      }
    }
  }
  return true;
}

std::optional<Declined> StagePlan::add(linalg::LinalgOp op) {
  Nest nest(op, Layouts());
  if (!nests.empty() && !fitsDomain(nest))
    return Declined{"their shapes differ"};
  if (!nests.empty() && !fitsSchedule(nest))
    return Declined{"they would need too many registers, or different tiles"};
  for (const Nest &earlier : nests)
    if (!isSafe(earlier, nest, false) || !isSafe(nest, earlier, true))
      return Declined{"one element would depend on another thread's"};
  nests.push_back(nest);
  return std::nullopt;
}
