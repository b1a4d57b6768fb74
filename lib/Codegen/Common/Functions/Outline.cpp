#include "Outline.h"

#include "Analysis/Views.h"
#include "Codegen/Common/Closure.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Support/Bytes.h"
#include "Support/Index.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace mlir::rnnexport;

static rnnabi::TargetAttr targetAt(OpBuilder &builder) {
  return rnnabi::targetOf(builder.getInsertionBlock()->getParentOp());
}

Value rnnexport::buildAddress(ImplicitLocOpBuilder &builder, Value buffer) {
  rnnabi::TargetAttr target = targetAt(builder);
  auto type = cast<MemRefType>(buffer.getType());
  Index address(builder,
                memref::ExtractAlignedPointerAsIndexOp::create(builder, buffer)
                    .getResult());
  if (type.getStridesAndOffset().second != 0) {
    Index offset(builder,
                 memref::ExtractStridedMetadataOp::create(builder, buffer)
                     .getConstifiedMixedOffset());
    address = address + offset * elementBytes(type.getElementType(),
                                              target.getIndexBits());
  }
  return LLVM::IntToPtrOp::create(
      builder, LLVM::LLVMPointerType::get(builder.getContext()),
      Value(arith::IndexCastOp::create(
          builder, builder.getIntegerType(target.getPointerBits()), address)));
}

Value rnnexport::buildBufferAt(ImplicitLocOpBuilder &builder, Value address,
                               MemRefType type, ValueRange dynamic) {
  // The cast cancels out once its users are in the LLVM dialect.
  Type index = builder.getIntegerType(targetAt(builder).getIndexBits());
  Value fields = LLVM::ZeroOp::create(
      builder,
      LLVM::LLVMStructType::getLiteral(
          builder.getContext(), {address.getType(), address.getType(), index}));
  for (int64_t position : {0, 1})
    fields = LLVM::InsertValueOp::create(builder, fields, address, position);
  Value base = UnrealizedConversionCastOp::create(
                   builder, MemRefType::get({}, type.getElementType()), fields)
                   .getResult(0);

  auto [fixedStrides, fixedOffset] = type.getStridesAndOffset();
  size_t sizeCount = type.getNumDynamicDims();
  SmallVector<OpFoldResult> sizes =
      getMixedValues(type.getShape(), dynamic.take_front(sizeCount), builder);
  SmallVector<Value> strides(dynamic.drop_front(sizeCount));
  if (type.getLayout().isIdentity()) {
    Index stride(builder, 1);
    for (auto [fixed, size] : llvm::reverse(llvm::zip(fixedStrides, sizes))) {
      if (ShapedType::isDynamic(fixed))
        strides.insert(strides.begin(), stride);
      stride = stride * Index(builder, size);
    }
  }
  OpFoldResult offset = builder.getIndexAttr(0);
  if (ShapedType::isDynamic(fixedOffset))
    offset = Value(Index(builder, 0));
  return memref::ReinterpretCastOp::create(
      builder, type, base, offset, sizes,
      getMixedValues(fixedStrides, strides, builder));
}

void rnnexport::markUnaliased(func::FuncOp function, BlockArgument address) {
  function.setArgAttr(address.getArgNumber(),
                      LLVM::LLVMDialect::getNoAliasAttrName(),
                      UnitAttr::get(function.getContext()));
}

/// Whether each function that needs the op's value had better make its own.
static bool isRemade(Operation *op) {
  return op && (op->hasTrait<OpTrait::ConstantLike>() ||
                isa<memref::GetGlobalOp, rnnabi::ArgumentOp>(op));
}

namespace {
class Outliner {
public:
  Outliner(Operation *last, Outlined kind, Location loc, SymbolTable &symbols)
      : kind(kind), symbols(symbols), outside(loc, last->getNextNode()),
        inside(loc, loc.getContext()) {}

  func::CallOp run(ArrayRef<Operation *> ops, StringRef name);

private:
  bool holds(Operation *op) const { return function->isAncestor(op); }
  void moveIn(ArrayRef<Operation *> ops);
  void keepOnCallersStack(Operation *op);
  Value pass(Value value);
  Value passBuffer(Value buffer);
  Value bringIn(Value value);
  SmallVector<Value> valuesUsedLater();

  Outlined kind;
  SymbolTable &symbols;
  ImplicitLocOpBuilder outside, inside;
  func::FuncOp function;
  /// Whether the function's one op takes buffers of any offset.
  bool mayChangeTypes = false;
  IRMapping broughtIn;
  SmallVector<Value> arguments;
  /// Parameters whose memory nothing else changes during the call.
  SmallVector<BlockArgument> unaliased;
};
} // namespace

/// A buffer on the stack may outlive the ops, unless a loop frees it.
void Outliner::keepOnCallersStack(Operation *op) {
  op->walk<WalkOrder::PreOrder>([&](Operation *inner) {
    if (!isa<memref::AllocaOp, LLVM::AllocaOp>(inner))
      return isa<LoopLikeOpInterface>(inner) ? WalkResult::skip()
                                             : WalkResult::advance();
    inner->remove();
    for (OpOperand &size : inner->getOpOperands())
      size.set(outside.clone(*size.get().getDefiningOp())->getResult(0));
    outside.insert(inner);
    return WalkResult::skip();
  });
}

void Outliner::moveIn(ArrayRef<Operation *> ops) {
  Block &body = function.front();
  for (Operation *op : ops) {
    if (isRemade(op))
      continue;
    op->moveBefore(&body, body.end());
    keepOnCallersStack(op);
  }
}

Value Outliner::pass(Value value) {
  // LLVM has no place in a call for Helium's predicates.
  if (auto mask = dyn_cast<VectorType>(value.getType());
      mask && mask.getElementType().isInteger(1) &&
      targetAt(outside).getScarceMemory())
    return arith::TruncIOp::create(
        inside, mask,
        pass(arith::ExtUIOp::create(outside, mask.clone(outside.getI8Type()),
                                    value)));
  arguments.push_back(value);
  return function.front().addArgument(value.getType(), inside.getLoc());
}

Value Outliner::passBuffer(Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  auto [strides, offset] = type.getStridesAndOffset();
  Value address = pass(buildAddress(outside, buffer));
  if (auto access = rootOf(buffer).getDefiningOp<memref::GetGlobalOp>();
      access &&
      symbols.lookup<memref::GlobalOp>(access.getName()).getConstant())
    unaliased.push_back(cast<BlockArgument>(address));

  SmallVector<Value> dynamic;
  for (int64_t axis : llvm::seq(type.getRank())) {
    if (!type.isDynamicDim(axis))
      continue;
    OpFoldResult size = statedSize(buffer, axis);
    dynamic.push_back(bringIn(Index(
        outside,
        size ? size : outside.createOrFold<memref::DimOp>(buffer, axis))));
  }
  if (type.getLayout().isIdentity())
    return buildBufferAt(inside, address, type, dynamic);
  if (!ShapedType::isStaticShape(strides)) {
    auto layout = memref::ExtractStridedMetadataOp::create(outside, buffer);
    for (auto [fixed, stride] : llvm::zip(strides, layout.getStrides()))
      if (ShapedType::isDynamic(fixed))
        dynamic.push_back(pass(stride));
  }
  if (mayChangeTypes)
    type = MemRefType::Builder(type).setLayout(
        StridedLayoutAttr::get(type.getContext(), 0, strides));
  return buildBufferAt(inside, address, type, dynamic);
}

static bool isAddressOfAccess(OpOperand &use) {
  return isa<LLVM::LoadOp>(use.getOwner()) ||
         (isa<LLVM::StoreOp>(use.getOwner()) && use.getOperandNumber() == 1);
}

/// Room that only the function reads and writes, such as a closure for a task.
static bool isScratchOf(func::FuncOp function, Value value) {
  return value.getDefiningOp<LLVM::AllocaOp>() &&
         llvm::all_of(value.getUses(), [&](OpOperand &use) {
           return function->isAncestor(use.getOwner()) &&
                  (isAddressOfAccess(use) || isa<LLVM::CallOp>(use.getOwner()));
         });
}

/// Whether it is room for a number, to which no other pointer leads.
static bool isVariable(Value value) {
  auto room = value.getDefiningOp<LLVM::AllocaOp>();
  return room && room.getElemType().isInteger() &&
         llvm::all_of(value.getUses(), [](OpOperand &use) {
           return isAddressOfAccess(use) || isa<func::CallOp>(use.getOwner());
         });
}

Value Outliner::bringIn(Value value) {
  if (Value known = broughtIn.lookupOrNull(value))
    return known;
  Operation *source = value.getDefiningOp();
  auto buffer = dyn_cast<MemRefType>(value.getType());
  Value result;
  if (buffer && kind == Outlined::Kernel) {
    int64_t offset = buffer.getStridesAndOffset().second;
    result = offset == 0 || ShapedType::isDynamic(offset) || mayChangeTypes
                 ? passBuffer(value)
                 : pass(value);
  } else if (isRemade(source) || isScratchOf(function, value)) {
    for (Value operand : source->getOperands())
      bringIn(operand);
    result = inside.clone(*source, broughtIn)->getResult(0);
  } else {
    result = pass(value);
    if (isVariable(value))
      unaliased.push_back(cast<BlockArgument>(result));
  }
  broughtIn.map(value, result);
  return result;
}

SmallVector<Value> Outliner::valuesUsedLater() {
  SmallVector<Value> values;
  for (Operation &op : function.front())
    for (Value result : op.getResults())
      if (!llvm::all_of(result.getUsers(),
                        [&](Operation *user) { return holds(user); }))
        values.push_back(result);
  return values;
}

func::CallOp Outliner::run(ArrayRef<Operation *> ops, StringRef name) {
  auto caller = ops.front()->getParentOfType<func::FuncOp>();
  mayChangeTypes =
      ops.size() == 1 && isa<linalg::LinalgOp, memref::CopyOp>(ops.front());
  function = func::FuncOp::create(inside.getLoc(), name,
                                  inside.getFunctionType({}, {}));
  function.setPrivate();
  function.setNoInline(true);
  function->setAttr(kStopContext, inside.getIndexAttr(rnnabi::kContext));
  symbols.insert(function);
  Block *body = function.addEntryBlock();
  moveIn(ops);

  SmallVector<OpOperand *> uses;
  body->walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (!holds(use.get().getParentBlock()->getParentOp()))
        uses.push_back(&use);
  });
  inside.setInsertionPointToStart(body);
  for (Value parameter : caller.getArguments().take_front(
           kind == Outlined::Section ? caller.getNumArguments() : 1))
    bringIn(parameter);
  for (OpOperand *use : uses)
    use->set(bringIn(use->get()));

  // Results go through memory, since a failure returns nothing but the status.
  SmallVector<Value> results = valuesUsedLater();
  TypeRange types = ValueRange(results).getTypes();
  inside.setInsertionPointToEnd(body);
  if (!results.empty())
    fillClosure(inside, pass(reserveClosure(outside, types)), results);
  func::ReturnOp::create(inside,
                         Value(arith::ConstantIntOp::create(inside, 0, 32)));
  function.setFunctionType(
      inside.getFunctionType(body->getArgumentTypes(), inside.getI32Type()));
  for (BlockArgument address : unaliased)
    markUnaliased(function, address);

  auto call = func::CallOp::create(outside, function, arguments);
  rnnabi::StopIfOp::create(outside, call.getResult(0));
  if (!results.empty())
    for (auto [result, loaded] :
         llvm::zip(results, unpackClosure(outside, arguments.back(), types)))
      result.replaceUsesWithIf(
          loaded, [&](OpOperand &use) { return !holds(use.getOwner()); });
  return call;
}

func::CallOp rnnexport::outline(ArrayRef<Operation *> ops, Outlined kind,
                                StringRef name, Location loc,
                                SymbolTable &symbols) {
  return Outliner(ops.back(), kind, loc, symbols).run(ops, name);
}
