#include "Elements.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

SmallVector<Value> rnngpu::positionOf(Kernel &kernel, const Stage &stage,
                                      const Nest &nest, ValueRange point,
                                      Index gate) {
  SmallVector<Value> position(nest.sizes.size(), kernel.number(0));
  for (auto [loop, index] : llvm::zip(nest.parallel, point))
    position[loop] = index;
  if (stage.gatesOf(nest) > 1)
    position[nest.parallel.back()] = gate * stage.firstColumn(1) + point.back();
  return position;
}

SmallVector<Value> rnngpu::atDepth(Kernel &kernel, const Nest &nest,
                                   ValueRange position, Index depth) {
  SmallVector<Value> moved(position);
  for (auto [loop, index] :
       llvm::zip(nest.reduction,
                 kernel.delinearize(depth, nest.sizesOf(nest.reduction))))
    moved[loop] = index;
  return moved;
}

static SmallVector<Value> loadTerms(Kernel &kernel, const Nest &nest,
                                    unsigned operand, ValueRange position,
                                    int64_t count) {
  const Access &access = nest.accesses[operand];
  if (!access.root)
    return SmallVector<Value>(count,
                              kernel.scalar(nest.op->getOperand(operand)));
  unsigned inner = nest.reduction.back();
  Value buffer = kernel.buffer(access.root);
  Index first = kernel.address(access, position);
  if (access.strides[inner] == 1) {
    bool aligned =
        (isAligned(access.root) || kernel.layouts.isRelocated(access.root)) &&
        access.offset.isMultipleOf(count);
    for (auto [loop, stride] : llvm::enumerate(access.strides))
      aligned &=
          loop == inner || nest.sizes[loop] == 1 || stride.isMultipleOf(count);
    return loadRun(kernel.builder, buffer, first, count, aligned);
  }
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t term) -> Value {
    return memref::LoadOp::create(
        kernel.builder, buffer,
        Value(first + kernel.number(access.strides[inner] * term)));
  });
}

SmallVector<Value> rnngpu::evaluate(Kernel &kernel, const Nest &nest,
                                    const Slice &slice, ValueRange position,
                                    int64_t count) {
  auto runs = llvm::map_to_vector(slice.operands, [&](unsigned operand) {
    return loadTerms(kernel, nest, operand, position, count);
  });
  unsigned inner = nest.reduction.back();
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t term) {
    for (auto [operand, run] : llvm::zip(slice.operands, runs))
      kernel.values.map(nest.body().getArgument(operand), run[term]);
    kernel.loopIndices = position;
    if (!slice.ops.empty())
      kernel.loopIndices[inner] = kernel.number(term) + position[inner];
    for (Operation *op : slice.ops)
      kernel.repeat(*op);
    return kernel.scalar(slice.value);
  });
}

Value rnngpu::neutralOf(Kernel &kernel, const Nest &nest) {
  return arith::ConstantOp::create(
      kernel.builder,
      arith::getNeutralElement(nest.combiner()).value_or(TypedAttr()));
}

Value rnngpu::combine(Kernel &kernel, const Nest &nest, Value lhs, Value rhs) {
  Operation *op = kernel.builder.clone(*nest.combiner());
  op->setOperands({lhs, rhs});
  return op->getResult(0);
}

Value rnngpu::multiplyAdd(Kernel &kernel, Value lhs, Value rhs, Value sum) {
  ImplicitLocOpBuilder &builder = kernel.builder;
  if (isa<FloatType>(sum.getType()))
    return math::FmaOp::create(builder, lhs, rhs, sum);
  return arith::AddIOp::create(builder,
                               arith::MulIOp::create(builder, lhs, rhs), sum);
}

Value rnngpu::loadCell(Kernel &kernel, const Cell &cell, ValueRange point) {
  return memref::LoadOp::create(kernel.builder, kernel.buffer(cell.access.root),
                                Value(kernel.address(cell.access, point)));
}

static void runElementwise(Kernel &kernel, const Stage &stage, const Nest &nest,
                           int64_t gate, MutableArrayRef<Value> contents) {
  for (BlockArgument element : nest.body().getArguments()) {
    unsigned operand = element.getArgNumber();
    if (nest.isRead(operand))
      kernel.values.map(element,
                        nest.accesses[operand].root
                            ? contents[stage.cellOf(nest, operand, gate)]
                            : kernel.scalar(nest.op->getOperand(operand)));
  }
  for (Operation &op : nest.body().without_terminator())
    kernel.repeat(op);
  for (OpOperand &result : nest.body().getTerminator()->getOpOperands())
    contents[stage.cellOf(nest, nest.inputCount + result.getOperandNumber(),
                          gate)] = kernel.scalar(result.get());
}

void rnngpu::finishPoint(Kernel &kernel, const Stage &stage, ValueRange point,
                         ValueRange totals, ArrayRef<Value> known) {
  SmallVector<Value> contents(known);
  contents.resize(stage.cells.size());
  for (auto [cell, value] : llvm::zip(stage.cells, contents))
    if (cell.isInput && !value)
      value = loadCell(kernel, cell, point);

  for (const Nest &nest : stage.nests) {
    for (int64_t gate : llvm::seq(stage.gatesOf(nest))) {
      if (nest.isReduction()) {
        Value &sum = contents[stage.cellOf(nest, nest.inputCount, gate)];
        Attribute start;
        bool isNeutral = matchPattern(sum, m_Constant(&start)) &&
                         start == arith::getNeutralElement(nest.combiner());
        sum = isNeutral ? totals.front()
                        : combine(kernel, nest, sum, totals.front());
        totals = totals.drop_front();
        continue;
      }
      kernel.loopIndices =
          positionOf(kernel, stage, nest, point, kernel.number(gate));
      runElementwise(kernel, stage, nest, gate, contents);
    }
  }

  for (auto [cell, value] : llvm::zip(stage.cells, contents))
    if (cell.isWritten && !isTemporary(cell.access.root))
      memref::StoreOp::create(kernel.builder, value,
                              kernel.buffer(cell.access.root),
                              Value(kernel.address(cell.access, point)));
}
