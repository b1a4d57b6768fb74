#include "Task.h"

#include "Codegen/Common/Closure.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "Dialect/Abi/IR/Abi.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::rnnexport;

func::FuncOp Task::createFunction(const Twine &name, TypeRange parameters) {
  auto created = func::FuncOp::create(builder.getLoc(), name.str(),
                                      builder.getFunctionType(parameters, {}));
  created.setPrivate();
  symbols.insert(created);
  return created;
}

Task::Task(ImplicitLocOpBuilder &builder, SymbolTable &symbols, StringRef name,
           Body body)
    : builder(builder), symbols(symbols) {
  auto holder = scf::ExecuteRegionOp::create(builder, TypeRange());
  context = rnnabi::getEntryParameter(holder, rnnabi::kContext);
  Region &region = holder.getRegion();
  SmallVector<Type> parameters = {context.getType(), builder.getIndexType(),
                                  builder.getIndexType()};
  Block *entry = builder.createBlock(
      &region, {}, parameters, SmallVector<Location>(3, builder.getLoc()));
  body({builder, entry->getArgument(1)}, {builder, entry->getArgument(2)});
  func::ReturnOp::create(builder);

  SetVector<Value> outside;
  getUsedValuesDefinedAbove(region, outside);
  builder.setInsertionPointToStart(entry);
  IRMapping own;
  for (Value value : outside) {
    Operation *source = value.getDefiningOp();
    Value inside;
    if (isa_and_nonnull<arith::ConstantOp, memref::GetGlobalOp>(source)) {
      inside = builder.clone(*source)->getResult(0);
    } else {
      inside = entry->addArgument(value.getType(), value.getLoc());
      captures.push_back(value);
    }
    own.map(value, inside);
  }
  // Not by each value's uses, of which a constant has some all over the model.
  region.walk([&](Operation *op) {
    for (OpOperand &operand : op->getOpOperands())
      operand.set(own.lookupOrDefault(operand.get()));
  });
  captures.push_back(context);
  BlockArgument stopContext =
      entry->addArgument(context.getType(), context.getLoc());
  function = createFunction(name, region.getArgumentTypes());
  function->setAttr(kStopContext,
                    builder.getIndexAttr(stopContext.getArgNumber()));
  function.getBody().takeBody(region);
  builder.setInsertionPointAfter(holder);
  holder.erase();
}

/// The closure holds the context, then the captures.
func::FuncOp Task::createEntry() {
  auto fields = llvm::to_vector(function.getArgumentTypes());
  func::FuncOp entry = createFunction(function.getSymName() + "_task",
                                      ArrayRef(fields).take_front(3));
  fields.erase(fields.begin() + 1, fields.begin() + 3);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(entry.addEntryBlock());
  SmallVector<Value> arguments =
      unpackClosure(builder, entry.getArgument(0), fields);
  arguments.insert(arguments.begin() + 1,
                   {entry.getArgument(1), entry.getArgument(2)});
  func::CallOp::create(builder, function, arguments);
  func::ReturnOp::create(builder);
  return entry;
}

void Task::runInParts(Index parts) {
  // Without a context, the products in a task stay on its thread.
  Value isAlone = arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                                        parts, Index(builder, 1));
  SmallVector<Value> fields = {
      LLVM::SelectOp::create(builder, isAlone, context,
                             LLVM::ZeroOp::create(builder, context.getType()))};
  fields.append(captures);
  rnnabi::StopIfOp::create(
      builder, buildParallelCall(builder, context, createEntry(),
                                 packClosure(builder, fields), parts));
  // A task counts its own work, but may have ended just short of a check.
  rnnabi::WorkOp::create(builder, Index(builder, kWorkPerStopCheck / 16));
}

void Task::runWhole() {
  SmallVector<Value> arguments = {context, Index(builder, 0),
                                  Index(builder, 1)};
  arguments.append(captures);
  func::CallOp::create(builder, function, arguments);
}
