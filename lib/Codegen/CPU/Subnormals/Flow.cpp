#include "Flow.h"

#include "Codegen/CPU/Products/PanelFormat.h"
#include "Codegen/CPU/SubnormalMarks.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/RNNCpu/IR/RNNCpu.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::rnnexport;

int FlowNode::leastNormal() const {
  // No processor flushes a 16-bit float, but it is computed as a float32.
  return type.isF64() ? -1022 : -126;
}

int FlowNode::precision() const { return type.isF64() ? 53 : 24; }

const FlowNode *FlowNode::origin() const {
  // The limit ends a ring of places that only feed each other.
  constexpr int kMostSteps = 16;
  const FlowNode *node = this;
  for (int step = 0; step < kMostSteps && !node->op && !node->isArgument &&
                     node->inputs.size() == 1;
       ++step)
    node = node->inputs.front();
  return node;
}

bool rnnexport::isProductOfMatrices(Operation *op) {
  if (!isa<arith::MulFOp>(op))
    return isa<rnncpu::ProductOp>(op);
  auto parent = dyn_cast<linalg::LinalgOp>(op->getParentOp());
  return parent && parent.getNumReductionLoops() > 0 &&
         op->getOperand(0) != op->getOperand(1) &&
         llvm::all_of(op->getUsers(), llvm::IsaPred<arith::AddFOp>);
}

static double toDouble(double number) { return number; }
static double toDouble(const APFloat &number) {
  return FloatAttr::getValueAsDouble(number);
}

template <typename Range>
static Magnitudes magnitudesOf(Range &&numbers) {
  Magnitudes found;
  double least = INFINITY, greatest = 0;
  for (const auto &number : numbers) {
    double size = std::abs(toDouble(number));
    found.hasZero |= size == 0;
    if (size > 0 && size < INFINITY) {
      least = std::min(least, size);
      greatest = std::max(greatest, size);
    }
  }
  if (greatest > 0) {
    found.leastNonzero = std::ilogb(least);
    found.greatest = std::ilogb(greatest);
  }
  return found;
}

static DenseFPElementsAttr contentsOf(Value buffer) {
  auto read = buffer.getDefiningOp<memref::GetGlobalOp>();
  if (!read)
    return nullptr;
  auto global = SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
      read, read.getNameAttr());
  return dyn_cast_or_null<DenseFPElementsAttr>(global.getConstantInitValue());
}

static std::optional<Magnitudes> constantMagnitudes(Value value) {
  if (FloatAttr number; matchPattern(value, m_Constant(&number)))
    return magnitudesOf(ArrayRef<APFloat>(number.getValue()));
  DenseFPElementsAttr contents = contentsOf(value);
  if (!contents)
    return std::nullopt;
  if (contents.isSplat())
    return magnitudesOf(ArrayRef<APFloat>(contents.getSplatValue<APFloat>()));
  // A table of embeddings can be large, and APFloat is slow.
  return contents.getElementType().isF32()
             ? magnitudesOf(contents.getValues<float>())
             : magnitudesOf(contents);
}

/// The floor that the biases give a product, as they would any sum.
static int floorOfProduct(rnncpu::ProductOp product) {
  DenseFPElementsAttr panels = contentsOf(product.getPanels());
  if (!panels || product.getEncoding() != rnncpu::Encoding::Float)
    return -kBeyondFloats;
  ArrayRef<int64_t> shape = panels.getType().getShape();
  int64_t width = PanelFormat{rnnabi::targetOf(product), product.getEncoding(),
                              panels.getElementType()}
                      .storedWidth();
  SmallVector<APFloat> biases;
  for (int64_t column : llvm::seq(product.getOut().getType().getShape().back()))
    biases.push_back(
        panels.begin()[column / width * shape[1] * width + column % width]);
  // The last panel is padded with zeros.
  for (int64_t left = shape[2] - 1; left > 0 && biases.back().isZero(); --left)
    biases.pop_back();
  Magnitudes found = magnitudesOf(biases);
  return found.hasZero ? -kBeyondFloats : found.leastNonzero;
}

static int floorOf(const FlowNode &node) {
  if (node.constant)
    return node.constant->leastNonzero;
  if (node.isArgument)
    return -kBeyondFloats;
  int least = kBeyondFloats, term = -kBeyondFloats;
  for (const FlowNode *input : node.inputs) {
    least = std::min(least, input->floor);
    if (const auto &constant = input->asConstant();
        constant && !constant->hasZero)
      term = std::max(term, constant->leastNonzero);
  }
  Operation *op = node.op;
  if (!op)
    return least;
  if (isa<arith::SIToFPOp, arith::UIToFPOp, math::CeilOp, math::FloorOp,
          math::RoundOp, math::RoundEvenOp, math::TruncOp, math::LogOp,
          math::Log2Op, math::Log10Op, math::CosOp, math::CoshOp>(op))
    return 0;
  if (isa<arith::AddFOp, arith::SubFOp>(op))
    return term > -kBeyondFloats && term < kBeyondFloats ? term : least;
  if (isa<arith::MaximumFOp, arith::MaxNumFOp>(op))
    for (Value operand : op->getOperands())
      if (FloatAttr bound; matchPattern(operand, m_Constant(&bound)) &&
                           bound.getValueAsDouble() > 0)
        return std::min(ilogb(bound.getValue()), kBeyondFloats);
  if (isa<arith::MaximumFOp, arith::MaxNumFOp, arith::MinimumFOp,
          arith::MinNumFOp, arith::SelectOp, arith::NegFOp, arith::ExtFOp,
          arith::TruncFOp, math::AbsFOp>(op))
    return least;
  if (isa<math::CopySignOp>(op))
    return node.inputs[0]->floor;
  if (least == -kBeyondFloats)
    return least;
  if (isa<math::SqrtOp>(op))
    return least / 2;
  if (isa<arith::MulFOp>(op))
    return node.inputs[0]->floor + node.inputs[1]->floor;
  if (isa<arith::DivFOp>(op))
    if (const auto &divisor = node.inputs[1]->asConstant())
      return node.inputs[0]->floor - divisor->greatest;
  return -kBeyondFloats;
}

static void connect(FlowNode *from, FlowNode *to) {
  // A place needs each source once, and is no source of its own.
  if (!from || !to ||
      (!to->op && (from == to || llvm::is_contained(to->inputs, from))))
    return;
  to->inputs.push_back(from);
  from->users.push_back(to);
}

static bool isBuffer(Value value) { return isa<MemRefType>(value.getType()); }

/// Visits each value that a loop or a branch passes on, with what it becomes.
static void forEachHandover(Operation *op,
                            function_ref<void(Value, Value)> visit) {
  auto hand = [&](ValueRange from, ValueRange to) {
    for (auto [source, target] : llvm::zip(from, to))
      visit(source, target);
  };
  if (auto loop = dyn_cast<LoopLikeOpInterface>(op)) {
    hand(loop.getInits(), loop.getRegionIterArgs());
    hand(loop.getYieldedValues(), loop.getRegionIterArgs());
  }
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    hand(loop.getRegionIterArgs(), loop.getResults());
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    hand(loop.getConditionOp().getArgs(), loop.getAfterArguments());
    hand(loop.getConditionOp().getArgs(), loop.getResults());
  } else if (isa<scf::YieldOp>(op) &&
             !isa<LoopLikeOpInterface>(op->getParentOp())) {
    hand(op->getOperands(), op->getParentOp()->getResults());
  }
}

FlowGraph::FlowGraph(func::FuncOp function) {
  joinViews(function);
  function.walk<WalkOrder::PreOrder>([&](Operation *op) { addFlows(op); });
  addInterface(function);
  findFloors();
}

Value FlowGraph::placeOf(Value value) const {
  return views.contains(value) ? views.getLeaderValue(value) : value;
}

/// Null unless the value holds floats.
FlowNode *FlowGraph::nodeOf(Value value) {
  auto type = dyn_cast<FloatType>(getElementTypeOrSelf(value));
  if (!type)
    return nullptr;
  FlowNode *&node = known[placeOf(value)];
  if (!node) {
    node = &nodes.emplace_back();
    node->type = type;
  }
  return node;
}

void FlowGraph::joinViews(func::FuncOp function) {
  function.walk([&](Operation *op) {
    auto join = [&](Value from, Value to) {
      if (isBuffer(from) && isBuffer(to))
        views.unionSets(from, to);
    };
    forEachHandover(op, join);
    if (op->getNumRegions() == 0)
      for (Value result : op->getResults())
        for (Value operand : op->getOperands())
          join(operand, result);
  });
}

void FlowGraph::addFlows(Operation *op) {
  auto flow = [&](Value from, Value to) { connect(nodeOf(from), nodeOf(to)); };
  auto addNode = [&](Value like) {
    FlowNode *node = &nodes.emplace_back();
    node->op = op;
    node->type = nodeOf(like)->type;
    return node;
  };
  if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
    for (OpOperand *operand : structured.getOpOperandsMatchingBBargs())
      flow(operand->get(), structured.getMatchingBlockArgument(operand));
    for (OpOperand &out : structured.getDpsInitsMutable())
      flow(structured.getMatchingYieldValue(&out)->get(), out.get());
  } else if (auto product = dyn_cast<rnncpu::ProductOp>(op)) {
    FlowNode *node = addNode(product.getOut());
    node->floor = floorOfProduct(product);
    connect(nodeOf(product.getRows()), node);
    connect(node, nodeOf(product.getOut()));
  } else if (isa<memref::CopyOp, memref::StoreOp>(op)) {
    flow(op->getOperand(0), op->getOperand(1));
  } else if (auto load = dyn_cast<memref::LoadOp>(op)) {
    flow(load.getMemRef(), load.getResult());
  } else if (isa<scf::SCFDialect>(op->getDialect())) {
    forEachHandover(op, flow);
  } else if (isa<arith::ConstantOp, memref::GetGlobalOp>(op)) {
    // Packed weights are many, and nothing asks about them.
    Value value = op->getResult(0);
    if (FlowNode *place = nodeOf(value);
        place &&
        !llvm::all_of(op->getUsers(), llvm::IsaPred<rnncpu::ProductOp>)) {
      FlowNode *node = addNode(value);
      node->constant = constantMagnitudes(value);
      connect(node, place);
    }
  } else {
    for (Value result : op->getResults()) {
      if (isBuffer(result))
        continue;
      FlowNode *node = nodeOf(result);
      if (!node && isa<arith::CmpFOp, arith::FPToSIOp, arith::FPToUIOp>(op))
        node = addNode(op->getOperand(0));
      if (!node)
        continue;
      node->op = op;
      for (Value operand : op->getOperands())
        connect(nodeOf(operand), node);
    }
  }
}

void FlowGraph::addInterface(func::FuncOp function) {
  DenseMap<int64_t, FlowNode *> arguments;
  function.walk([&](rnnabi::ArgumentOp op) {
    if (FlowNode *node = nodeOf(op.getResult())) {
      node->isArgument = true;
      arguments[op.getPositionAttr().getInt()] = node;
    }
  });
  auto next =
      function->getAttrOfType<DenseI64ArrayAttr>(rnnabi::kNextArguments);
  function.walk([&](rnnabi::ResultBufferOp op) {
    if (FlowNode *node = nodeOf(op.getResult())) {
      results.push_back(node);
      connect(node, arguments.lookup(next[op.getPosition()]));
    }
  });
}

/// Floors only rise, so a cycle has none unless it adds a constant.
void FlowGraph::findFloors() {
  SetVector<FlowNode *> pending(llvm::from_range,
                                llvm::make_pointer_range(llvm::reverse(nodes)));
  while (!pending.empty()) {
    FlowNode *node = pending.pop_back_val();
    int floor = std::min(floorOf(*node), kBeyondFloats);
    if (floor <= node->floor)
      continue;
    node->floor = floor;
    pending.insert_range(node->users);
  }
}
