#include "Stage.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

Access rnngpu::shifted(Access access, int64_t columns) {
  if (columns != 0)
    access.offset = access.offset + access.strides.back() * columns;
  return access;
}

int64_t rnngpu::estimate(const Polynomial &size) {
  constexpr int64_t kUnknown = 128;
  return size.evaluate(kUnknown);
}

Stage::Stage(StageOp op, const Layouts &layouts)
    : op(op), gates(op.getGatesAttr().getInt()) {
  for (auto member : op.getOps<linalg::LinalgOp>())
    nests.emplace_back(member, layouts);
  domain = nests.front().sizesOf(nests.front().parallel);
  if (gates > 1)
    domain.back() = domain.back().constant().value_or(0) / gates;

  for (const Nest &nest : nests) {
    for (int64_t gate : llvm::seq(gatesOf(nest))) {
      for (unsigned operand : llvm::seq(nest.op->getNumOperands())) {
        if (!nest.accesses[operand].root ||
            (!nest.isOutput(operand) &&
             (nest.isReduction() || !nest.isRead(operand))))
          continue;
        size_t cell = cellOf(nest, operand, gate);
        if (cell == cells.size())
          cells.push_back(
              {shifted(nest.pointAccess(operand), firstColumn(gate)),
               nest.isRead(operand)});
        cells[cell].isWritten |= nest.isOutput(operand);
      }
    }
  }
}

int64_t Stage::gatesOf(const Nest &nest) const {
  return gates > 1 && nest.sizes[nest.parallel.back()] != domain.back() ? gates
                                                                        : 1;
}

int64_t Stage::firstColumn(int64_t gate) const {
  return gate == 0 ? 0 : gate * domain.back().constant().value_or(0);
}

size_t Stage::cellOf(const Nest &nest, unsigned operand, int64_t gate) const {
  Access access = shifted(nest.pointAccess(operand), firstColumn(gate));
  auto isIt = [&](const Cell &cell) { return cell.access == access; };
  return llvm::find_if(cells, isIt) - cells.begin();
}

SmallVector<const Nest *> Stage::reductions() const {
  SmallVector<const Nest *> found;
  for (const Nest &nest : nests)
    if (nest.isReduction())
      found.push_back(&nest);
  return found;
}

SmallVector<Polynomial> Stage::domainAlong(ArrayRef<unsigned> axes) const {
  return llvm::map_to_vector(axes, [&](unsigned axis) { return domain[axis]; });
}

SmallVector<Polynomial> Stage::domainWithout(ArrayRef<unsigned> axes) const {
  SmallVector<Polynomial> sizes;
  for (auto [axis, size] : llvm::enumerate(domain))
    if (!llvm::is_contained(axes, axis))
      sizes.push_back(size);
  return sizes;
}

Polynomial Stage::points(ArrayRef<unsigned> rowAxes) const {
  return Polynomial::product(domainWithout(rowAxes));
}

Polynomial Stage::rows(ArrayRef<unsigned> rowAxes) const {
  return Polynomial::product(domainAlong(rowAxes));
}

Polynomial Stage::work(ArrayRef<unsigned> rowAxes) const {
  Polynomial perPoint;
  for (const Nest &nest : nests)
    perPoint = perPoint + nest.depth() * gatesOf(nest);
  return points(rowAxes) * perPoint;
}
