#include "Closure.h"

#include "Dialect/Abi/IR/Abi.h"
#include "HostTypes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::rnnexport;

static LLVM::LLVMStructType closureType(OpBuilder &builder, TypeRange types) {
  LLVMTypeConverter converter = hostTypeConverter(
      rnnabi::targetOf(builder.getInsertionBlock()->getParentOp()));
  return LLVM::LLVMStructType::getLiteral(
      builder.getContext(), llvm::map_to_vector(types, [&](Type type) {
        return converter.convertType(type);
      }));
}

/// The cast cancels out once both sides are in the LLVM dialect.
static Value viewAs(ImplicitLocOpBuilder &builder, Type type, Value value) {
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(builder, type, value).getResult(0);
}

Value rnnexport::reserveOnStack(ImplicitLocOpBuilder &builder, Type type) {
  OpBuilder::InsertionGuard guard(builder);
  Region *region = builder.getInsertionBlock()->getParent();
  builder.setInsertionPointToStart(
      &region->getParentOfType<FunctionOpInterface>().front());
  return LLVM::AllocaOp::create(
      builder, LLVM::LLVMPointerType::get(builder.getContext()), type,
      LLVM::ConstantOp::create(builder, builder.getI64Type(), 1));
}

Value rnnexport::reserveClosure(ImplicitLocOpBuilder &builder,
                                TypeRange types) {
  return reserveOnStack(builder, closureType(builder, types));
}

void rnnexport::fillClosure(ImplicitLocOpBuilder &builder, Value closure,
                            ValueRange values) {
  LLVM::LLVMStructType type = closureType(builder, values.getTypes());
  Value fields = LLVM::PoisonOp::create(builder, type);
  for (auto [position, value] : llvm::enumerate(values))
    fields = LLVM::InsertValueOp::create(
        builder, fields, viewAs(builder, type.getBody()[position], value),
        static_cast<int64_t>(position));
  LLVM::StoreOp::create(builder, fields, closure);
}

Value rnnexport::packClosure(ImplicitLocOpBuilder &builder, ValueRange values) {
  Value closure = reserveClosure(builder, values.getTypes());
  fillClosure(builder, closure, values);
  return closure;
}

SmallVector<Value> rnnexport::unpackClosure(ImplicitLocOpBuilder &builder,
                                            Value closure, TypeRange types) {
  Value fields =
      LLVM::LoadOp::create(builder, closureType(builder, types), closure);
  SmallVector<Value> values;
  for (auto [position, type] : llvm::enumerate(types))
    values.push_back(
        viewAs(builder, type,
               LLVM::ExtractValueOp::create(builder, fields,
                                            static_cast<int64_t>(position))));
  return values;
}
