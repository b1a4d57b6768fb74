#include "Kernel.h"

#include "Analysis/Effects.h"
#include "Nvvm.h"
#include "Support/Builders.h"
#include "Support/Bytes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Runtime/GpuAbi.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;
using model_runtime::abi::DeviceStatus;

static constexpr int64_t kWidestAccess = 16;
static constexpr int64_t kStopped = offsetof(DeviceStatus, stopped) / 8;
static constexpr int64_t kCheck = offsetof(DeviceStatus, check) / 8;
static constexpr int64_t kValues = offsetof(DeviceStatus, values) / 8;

Kernel::Kernel(KernelSet &set, ImplicitLocOpBuilder &host, StringRef kind)
    : builder(host.getLoc(), host.getContext()), set(set), host(host) {
  builder.setInsertionPointToEnd(set.module.getBody());
  function =
      gpu::GPUFuncOp::create(builder, (kind + "_" + Twine(set.count++)).str(),
                             builder.getFunctionType({}, {}));
  function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(),
                    builder.getUnitAttr());
  function.setKnownBlockSize(ArrayRef<int32_t>{kThreads, 1, 1});
  builder.setInsertionPointToStart(&function.front());
  builder.setInsertionPoint(gpu::ReturnOp::create(builder));
  if (!set.hasChecks)
    return;
  Value stopped =
      memref::LoadOp::create(builder, status(), Value(number(kStopped)));
  when(compare(arith::CmpIPredicate::ne, stopped,
               arith::ConstantIntOp::create(builder, 0, 64)),
       [&] { buildExit(builder); });
}

Value Kernel::parameter(Value key, function_ref<Value()> buildArgument) {
  if (Value known = parameters.lookup(key))
    return known;
  arguments.push_back(buildArgument());
  return parameters[key] = function.front().addArgument(
             arguments.back().getType(), builder.getLoc());
}

Value Kernel::status() {
  if (!statusArgument)
    statusArgument = StatusOp::create(
        host, MemRefType::get({sizeof(DeviceStatus) / 8}, host.getI64Type()));
  return buffer(statusArgument);
}

/// Forgets the result afterwards, since the next use may be in another region.
Value Kernel::recompute(Value value) {
  bool isOutermost = !std::exchange(isRecomputing, true);
  repeat(*value.getDefiningOp());
  llvm::append_range(recomputedNow, value.getDefiningOp()->getResults());
  Value result = values.lookup(value);
  if (isOutermost) {
    for (Value known : std::exchange(recomputedNow, {}))
      values.erase(known);
    isRecomputing = false;
  }
  return result;
}

Value Kernel::scalar(Value value) {
  if (Value known = values.lookupOrNull(value))
    return known;
  Operation *op = value.getDefiningOp();
  if (op && op->hasTrait<OpTrait::ConstantLike>())
    return builder.clone(*op)->getResult(0);
  if (auto size = dyn_cast_or_null<memref::DimOp>(op))
    if (size.getConstantIndex())
      return number(layouts.number(value));
  if (set.recomputed.contains(value))
    return recompute(value);
  return parameter(value, [&] { return value; });
}

Index Kernel::number(const Polynomial &polynomial) {
  return {builder, polynomial.build(
                       builder, [&](Value symbol) { return scalar(symbol); })};
}

Value Kernel::buffer(Value root) {
  if (Value copy = copies.lookup(root))
    return copy;
  return parameter(root, [&]() -> Value {
    Layout layout = Layouts().of(root);
    Polynomial last = layout.offset;
    for (auto [size, stride] : llvm::zip(layout.sizes, layout.strides))
      last = last + (size + -1) * stride;
    return memref::ReinterpretCastOp::create(
        host,
        MemRefType::get({ShapedType::kDynamic}, getElementTypeOrSelf(root)),
        root, host.getIndexAttr(0), OpFoldResult((last + 1).build(host)),
        OpFoldResult(host.getIndexAttr(1)));
  });
}

void Kernel::relocate(Value root, Value copy, SmallVector<Polynomial> strides) {
  copies[root] = copy;
  layouts.relocate(root, std::move(strides));
}

Index Kernel::address(const Access &access, ValueRange position) {
  Index sum = number(0);
  for (auto [index, stride] : llvm::zip(position, access.strides))
    if (stride != 0)
      sum = sum + number(stride) * index;
  return sum + number(access.offset);
}

Value Kernel::allocateShared(Type element, int64_t count) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(&function.front());
  auto space = gpu::AddressSpaceAttr::get(builder.getContext(),
                                          gpu::AddressSpace::Workgroup);
  auto typed = [&](int64_t size, Type type) {
    return MemRefType::get({size}, type, AffineMap(), space);
  };
  Value all = gpu::DynamicSharedMemoryOp::create(
      builder, typed(ShapedType::kDynamic, builder.getI8Type()));
  Value view = memref::ViewOp::create(builder, typed(count, element), all,
                                      number(sharedBytes), ValueRange());
  sharedBytes += llvm::alignTo(count * elementBytes(element), kWidestAccess);
  mostSharedBytes = std::max(mostSharedBytes, sharedBytes);
  return view;
}

Value Kernel::allocatePrivate(Type element) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(&function.front());
  return memref::AllocaOp::create(builder, MemRefType::get({}, element));
}

Value Kernel::locate(Value view, ValueRange indices) {
  Layout layout = layouts.of(view);
  return address(
      {layout.root, layout.offset, layout.strides},
      llvm::map_to_vector(indices, [&](Value index) { return scalar(index); }));
}

static std::string messageOf(Operation &op) {
  if (auto check = dyn_cast<AssertOp>(op))
    return check.getMessage().str();
  std::string escaped;
  for (char letter : cast<cf::AssertOp>(op).getMsg())
    escaped.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  return escaped;
}

/// All threads get the same answer. Other blocks may be yet to test `stopped`,
/// so where there are any, a later launch sets it.
void Kernel::check(Operation &op) {
  canFail = true;
  set.messages.push_back(builder.getStringAttr(messageOf(op)));
  auto record = [&](int64_t field, Value value) {
    if (value.getType().isIndex())
      value = arith::IndexCastOp::create(builder, builder.getI64Type(), value);
    memref::StoreOp::create(builder, value, status(), Value(number(field)));
  };
  auto report = [&] {
    Value position = number(static_cast<int64_t>(set.messages.size()));
    record(kCheck, position);
    for (auto [slot, value] : llvm::enumerate(op.getOperands().drop_front()))
      record(kValues + static_cast<int64_t>(slot), scalar(value));
    Index blocks(builder,
                 Value(gpu::GridDimOp::create(builder, gpu::Dimension::x)));
    when(isZero(blocks - 1), [&] { record(kStopped, position); });
  };
  Value fails =
      arith::XOrIOp::create(builder, scalar(op.getOperand(0)),
                            arith::ConstantIntOp::create(builder, 1, 1));
  when(fails, [&] {
    barrier();
    when(isZero(block() + thread()), report);
    buildExit(builder);
  });
}

void Kernel::repeat(Operation &op, BlockFiller fill) {
  auto size = dyn_cast<memref::DimOp>(op);
  if (isView(&op) || size)
    return;
  if (isAssert(&op))
    return check(op);
  if (auto index = dyn_cast<linalg::IndexOp>(op))
    return values.map(index.getResult(), loopIndices[index.getDim()]);
  if (auto load = dyn_cast<memref::LoadOp>(op)) {
    Value at = locate(load.getMemRef(), load.getIndices());
    Value element =
        memref::LoadOp::create(builder, buffer(rootOf(load.getMemRef())), at);
    return values.map(load.getResult(), element);
  }
  if (auto store = dyn_cast<memref::StoreOp>(op)) {
    Value at = locate(store.getMemRef(), store.getIndices());
    Value element = scalar(store.getValue());
    memref::StoreOp::create(builder, element, buffer(rootOf(store.getMemRef())),
                            at);
    return;
  }

  IRMapping operands;
  for (Value operand : op.getOperands())
    operands.map(operand, scalar(operand));
  Operation *copy = builder.insert(op.cloneWithoutRegions(operands));
  OpBuilder::InsertionGuard guard(builder);
  for (auto [from, to] : llvm::zip(op.getRegions(), copy->getRegions())) {
    for (Block &source : from) {
      Block *target = builder.createBlock(&to);
      for (BlockArgument argument : source.getArguments())
        values.map(argument,
                   target->addArgument(argument.getType(), argument.getLoc()));
      if (fill)
        fill(source);
      else
        for (Operation &nested : source)
          repeat(nested);
    }
  }
  values.map(op.getResults(), copy->getResults());
}

void Kernel::storeResults(Operation *op) {
  for (Value result : op->getResults())
    if (Value slot = set.slots.lookup(result))
      memref::StoreOp::create(builder, values.lookup(result), buffer(slot),
                              Value(number(0)));
}

Index Kernel::thread() {
  return {builder, Value(gpu::ThreadIdOp::create(builder, gpu::Dimension::x))};
}

Index Kernel::block() {
  return {builder, Value(gpu::BlockIdOp::create(builder, gpu::Dimension::x))};
}

Value Kernel::compare(arith::CmpIPredicate predicate, Value lhs, Value rhs) {
  return builder.createOrFold<arith::CmpIOp>(predicate, lhs, rhs);
}

Value Kernel::less(Value lhs, Value rhs) {
  return compare(arith::CmpIPredicate::slt, lhs, rhs);
}

Value Kernel::isZero(Value index) {
  return compare(arith::CmpIPredicate::eq, index, number(0));
}

void Kernel::when(Value condition, function_ref<void()> body) {
  if (!condition || matchPattern(condition, m_One()))
    return body();
  buildIf(builder, condition, body, nullptr);
}

SmallVector<Value> Kernel::orZeros(Value condition, TypeRange types,
                                   function_ref<SmallVector<Value>()> body) {
  if (!condition)
    return body();
  auto branch = scf::IfOp::create(builder, types, condition,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(builder, body());
  builder.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(
      builder, llvm::map_to_vector(types, [&](Type type) -> Value {
        return arith::ConstantOp::create(builder, builder.getZeroAttr(type));
      }));
  return branch.getResults();
}

SmallVector<Value> Kernel::delinearize(Index linear,
                                       ArrayRef<Polynomial> sizes) {
  SmallVector<Value> position(sizes.size());
  for (size_t axis = sizes.size(); axis-- > 1;) {
    Index size = number(sizes[axis]);
    Index rest = linear / size;
    position[axis] = linear - rest * size;
    linear = rest;
  }
  if (!sizes.empty())
    position.front() = linear;
  return position;
}

void Kernel::sideBySide(ArrayRef<Value> blocks,
                        function_ref<void(size_t, Index)> emit) {
  OpBuilder::InsertionGuard guard(builder);
  Index place = block();
  for (auto [part, count] : llvm::enumerate(blocks)) {
    sharedBytes = 0;
    copies.clear();
    layouts = Layouts();
    scf::IfOp branch;
    if (part + 1 < blocks.size()) {
      branch = scf::IfOp::create(builder, less(place, scalar(count)),
                                 /*withElseRegion=*/true);
      builder.setInsertionPointToStart(branch.thenBlock());
    }
    emit(part, isOneInteger(count) ? number(0) : place);
    if (branch) {
      builder.setInsertionPointToStart(branch.elseBlock());
      place = place - scalar(count);
    }
  }
}

SymbolRefAttr Kernel::symbol() {
  return SymbolRefAttr::get(set.module.getNameAttr(),
                            FlatSymbolRefAttr::get(function));
}

Value Kernel::residentBlocks() {
  if (!resident)
    resident = ResidentBlocksOp::create(host, host.getIndexType(), symbol(),
                                        kThreads, /*sharedBytes=*/0);
  return resident;
}

void Kernel::launch(Value blocks, bool together,
                    ImplicitLocOpBuilder *launcher) {
  ImplicitLocOpBuilder &at = launcher ? *launcher : host;
  function.setFunctionType(
      builder.getFunctionType(function.front().getArgumentTypes(), {}));
  if (resident)
    resident.setSharedBytes(mostSharedBytes);
  Value one = Index(at, 1);
  Value shared = arith::ConstantIntOp::create(at, mostSharedBytes, 32);
  auto launch = gpu::LaunchFuncOp::create(
      at, symbol(), gpu::KernelDim3{blocks, one, one},
      gpu::KernelDim3{Index(at, kThreads), one, one}, shared, arguments);
  if (together)
    launch->setAttr(kTogether, at.getUnitAttr());
  if (!canFail || isOneInteger(blocks))
    return;

  Kernel stop(set, at, "stop");
  stop.barrier();
  stop.when(stop.isZero(stop.thread()), [&] {
    Value failed = memref::LoadOp::create(stop.builder, stop.status(),
                                          Value(stop.number(kCheck)));
    memref::StoreOp::create(stop.builder, failed, stop.status(),
                            Value(stop.number(kStopped)));
  });
  stop.launch(one);
}

SmallVector<Value> rnngpu::loadRun(ImplicitLocOpBuilder &builder, Value buffer,
                                   Index first, int64_t count, bool aligned) {
  Type element = getElementTypeOrSelf(buffer);
  bool packs = aligned && llvm::has_single_bit<uint64_t>(count) &&
               !element.isIndex() && !element.isInteger(1);
  int64_t width =
      packs ? std::min(count, kWidestAccess / elementBytes(element)) : 1;
  SmallVector<Value> run;
  for (int64_t done = 0; done < count; done += width) {
    Value at = first + done;
    if (width == 1) {
      run.push_back(memref::LoadOp::create(builder, buffer, at));
      continue;
    }
    auto load = vector::LoadOp::create(
        builder, VectorType::get({width}, element), buffer, at);
    load.setAlignment(width * elementBytes(element));
    for (int64_t lane : llvm::seq(width))
      run.push_back(vector::ExtractOp::create(builder, load, lane));
  }
  return run;
}
