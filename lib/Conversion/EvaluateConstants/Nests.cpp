#include "Nests.h"

#include "Strips.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <array>
#include <deque>

using namespace mlir;
using namespace mlir::rnnexport::constants;

namespace {
struct Loop {
  int64_t size = -1;
  /// How far a trip moves in each operand.
  SmallVector<int64_t> strides;
  int64_t position = 0;
};

/// An op of the body, and the strips that it reads and writes.
struct Instruction {
  Operation *op;
  SmallVector<const Number *> operands;
  Number *result;
};

class NestRunner {
public:
  NestRunner(linalg::LinalgOp op, MutableArrayRef<Array> operands,
             const Bindings &outside)
      : op(op), operands(operands), outside(outside), loops(op.getNumLoops()),
        offsets(operands.size()) {}

  LogicalResult run(Budget &work);

private:
  LogicalResult findSizes();
  LogicalResult findStrides();
  void mergeLoops();
  void findSum();
  void chooseStripLoop();
  LogicalResult translateBody();
  Number *stripOf(Value value);
  LogicalResult execute(const Instruction &instruction, int64_t length);
  LogicalResult runStrip(int64_t length);
  bool advance();

  linalg::LinalgOp op;
  MutableArrayRef<Array> operands;
  const Bindings &outside;
  SmallVector<Loop> loops;
  /// Where the current strip starts in each operand.
  SmallVector<int64_t> offsets;
  Loop *stripLoop = nullptr;
  /// The op that adds a term to the output, which is then held as doubles.
  Operation *sum = nullptr;

  std::deque<std::array<Number, kStrip>> storage;
  DenseMap<Value, Number *> strips;
  SmallVector<Instruction> instructions;
  /// For each operand, its strip, or null if the body does not read it.
  SmallVector<Number *> arguments;
  SmallVector<Number *> yielded;
};
} // namespace

LogicalResult NestRunner::findSizes() {
  for (auto [map, operand] : llvm::zip(op.getIndexingMapsArray(), operands))
    for (auto [result, size] : llvm::zip(map.getResults(), operand.shape))
      if (auto dim = dyn_cast<AffineDimExpr>(result))
        loops[dim.getPosition()].size = size;
  return success(
      llvm::all_of(loops, [](Loop &loop) { return loop.size >= 0; }));
}

/// Fails unless each index is linear in the loops, and stays in range.
LogicalResult NestRunner::findStrides() {
  for (auto [map, operand, offset] :
       llvm::zip(op.getIndexingMapsArray(), operands, offsets)) {
    bool isLinear = map.getNumSymbols() == 0;
    map.walkExprs([&](AffineExpr part) {
      isLinear &=
          part.isPureAffine() && (!isa<AffineBinaryOpExpr>(part) ||
                                  part.getKind() == AffineExprKind::Add ||
                                  part.getKind() == AffineExprKind::Mul);
    });
    if (!isLinear)
      return failure();
    SmallVector<int64_t> strides = computeSuffixProduct(operand.shape);
    SmallVector<int64_t> point(loops.size());
    SmallVector<int64_t> origin(map.compose(point));
    SmallVector<int64_t> lowest = origin, highest = origin;
    offset = linearize(origin, strides);
    for (auto [loop, coordinate] : llvm::zip(loops, point)) {
      coordinate = 1;
      SmallVector<int64_t> next(map.compose(point));
      coordinate = 0;
      loop.strides.push_back(linearize(next, strides) - offset);
      for (size_t axis : llvm::seq(next.size())) {
        int64_t reach = (next[axis] - origin[axis]) * (loop.size - 1);
        (reach < 0 ? lowest : highest)[axis] += reach;
      }
    }
    for (auto [low, high, size] : llvm::zip(lowest, highest, operand.shape))
      if (low < 0 || high >= size)
        return failure();
  }
  return success();
}

/// Makes one loop of neighbours that step through every operand as one.
void NestRunner::mergeLoops() {
  SmallVector<Loop> merged;
  for (Loop &loop : loops) {
    if (loop.size == 1)
      continue;
    if (!merged.empty() && llvm::equal(merged.back().strides, loop.strides,
                                       [&](int64_t outer, int64_t inner) {
                                         return outer == inner * loop.size;
                                       }))
      loop.size *= merged.pop_back_val().size;
    merged.push_back(loop);
  }
  loops = std::move(merged);
}

void NestRunner::findSum() {
  if (op.getNumDpsInits() != 1 || op.getNumReductionLoops() == 0)
    return;
  Value total = op.getRegionOutputArgs().front();
  Value next = op.getBlock()->getTerminator()->getOperand(0);
  if (total.hasOneUse() && next.hasOneUse() &&
      isa<arith::AddFOp>(*total.user_begin()) &&
      *total.user_begin() == next.getDefiningOp())
    sum = next.getDefiningOp();
}

/// The innermost of the longest loops whose trips do not wait for each other.
/// The last loop has one trip, in case there is none.
void NestRunner::chooseStripLoop() {
  stripLoop =
      &loops.emplace_back(Loop{1, SmallVector<int64_t>(operands.size())});
  for (Loop &loop : llvm::reverse(loops)) {
    bool isFree =
        sum || !llvm::is_contained(
                   ArrayRef(loop.strides).take_back(op.getNumDpsInits()), 0);
    if (isFree && std::min(loop.size, kStrip) > stripLoop->size)
      stripLoop = &loop;
  }
}

Number *NestRunner::stripOf(Value value) {
  Number *&strip = strips[value];
  if (strip)
    return strip;
  strip = storage.emplace_back().data();
  if (auto captured = outside.find(value);
      captured != outside.end() && isNumberType(value.getType()))
    storage.back().fill(captured->second.at());
  return strip;
}

LogicalResult NestRunner::translateBody() {
  auto toStrip = [&](Value value) -> const Number * { return stripOf(value); };
  for (Operation &nested : op.getBlock()->without_terminator()) {
    if (nested.getNumResults() != 1 ||
        !isNumberType(nested.getResult(0).getType()))
      return failure();
    Number *result = stripOf(nested.getResult(0));
    if (auto constant = dyn_cast<arith::ConstantOp>(nested))
      std::fill_n(result, kStrip, Array(constant.getValue()).at());
    else
      instructions.push_back(
          {&nested, llvm::map_to_vector(nested.getOperands(), toStrip),
           result});
  }
  for (Value argument : op.getBlock()->getArguments())
    arguments.push_back(argument.use_empty() ? nullptr : stripOf(argument));
  for (Value value : op.getBlock()->getTerminator()->getOperands())
    yielded.push_back(stripOf(value));
  return success(arguments.size() == operands.size());
}

static LogicalResult gatherStrip(const Array &source,
                                 ArrayRef<const Number *> indices,
                                 MutableArrayRef<Number> results) {
  for (size_t k : llvm::seq(results.size())) {
    int64_t position = 0;
    for (auto [strip, size] : llvm::zip(indices, source.shape)) {
      if (strip[k].integer < 0 || strip[k].integer >= size)
        return failure();
      position = position * size + strip[k].integer;
    }
    results[k] = source.at(position);
  }
  return success();
}

LogicalResult NestRunner::execute(const Instruction &instruction,
                                  int64_t length) {
  MutableArrayRef<Number> results(instruction.result, length);
  if (auto index = dyn_cast<linalg::IndexOp>(instruction.op)) {
    Loop &loop = loops[index.getDim()];
    for (int64_t k : llvm::seq(length))
      results[k].integer = loop.position + (&loop == stripLoop ? k : 0);
    return success();
  }
  if (auto extract = dyn_cast<tensor::ExtractOp>(instruction.op))
    return gatherStrip(outside.at(extract.getTensor()),
                       ArrayRef(instruction.operands).drop_front(), results);
  if (instruction.op == sum && stripLoop->strides.back() == 0) {
    const Number *total = arguments.back();
    const Number *terms =
        instruction.operands[instruction.operands[0] == total ? 1 : 0];
    double running = total->real;
    for (Number term : ArrayRef(terms, length))
      running += term.real;
    results.front().real = running;
    return success();
  }
  if (failed(computeStrip(instruction.op, instruction.operands, results)))
    return failure();
  if (instruction.op != sum)
    fitToType(instruction.op->getResult(0).getType(), results);
  return success();
}

LogicalResult NestRunner::runStrip(int64_t length) {
  ArrayRef<int64_t> strides = stripLoop->strides;
  size_t firstOutput = operands.size() - yielded.size();
  auto lengthOf = [&](size_t k) -> size_t {
    return k >= firstOutput && strides[k] == 0 ? 1 : length;
  };
  for (auto [k, strip] : llvm::enumerate(arguments))
    if (strip)
      operands[k].load(offsets[k], strides[k], {strip, lengthOf(k)});
  for (const Instruction &instruction : instructions)
    if (failed(execute(instruction, length)))
      return failure();
  for (size_t k : llvm::seq(firstOutput, operands.size()))
    operands[k].store(offsets[k], strides[k],
                      {yielded[k - firstOutput], lengthOf(k)});
  return success();
}

/// Moves to the next strip, if there is one.
bool NestRunner::advance() {
  for (Loop &loop : llvm::reverse(loops)) {
    int64_t step = &loop == stripLoop ? kStrip : 1;
    bool wraps = loop.position + step >= loop.size;
    if (wraps)
      step = -loop.position;
    loop.position += step;
    for (auto [offset, stride] : llvm::zip(offsets, loop.strides))
      offset += step * stride;
    if (!wraps)
      return true;
  }
  return false;
}

LogicalResult NestRunner::run(Budget &work) {
  if (failed(findSizes()))
    return failure();
  double points = 1;
  for (Loop &loop : loops)
    points *= static_cast<double>(loop.size);
  if (points == 0)
    return success();
  if (failed(findStrides()) || failed(translateBody()))
    return failure();
  if (!op.hasIndexSemantics())
    mergeLoops();
  findSum();
  chooseStripLoop();
  double passes = static_cast<double>(instructions.size() + operands.size());
  double length = static_cast<double>(std::min(stripLoop->size, kStrip));
  if (failed(work.spend(passes * points * (1 + kWorkPerOp / length))))
    return failure();

  Type element = operands.back().element;
  if (sum)
    operands.back() =
        operands.back().convertTo(Float64Type::get(op.getContext()));
  for (Array &output : operands.take_back(yielded.size()))
    if (failed(work.spend(static_cast<double>(output.unshare()))))
      return failure();
  for (bool goesOn = true; goesOn; goesOn = advance())
    if (failed(
            runStrip(std::min(kStrip, stripLoop->size - stripLoop->position))))
      return failure();
  if (sum)
    operands.back() = operands.back().convertTo(element);
  return success();
}

LogicalResult rnnexport::constants::runNest(linalg::LinalgOp op,
                                            MutableArrayRef<Array> operands,
                                            const Bindings &outside,
                                            Budget &work) {
  return NestRunner(op, operands, outside).run(work);
}
