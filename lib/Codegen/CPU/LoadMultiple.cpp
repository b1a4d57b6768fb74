#include "LoadMultiple.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::rnnexport;

static constexpr int64_t kScalarRegisters = 32;

static Value buildAssembly(ImplicitLocOpBuilder &builder, Type result,
                           ValueRange operands, StringRef text,
                           StringRef constraints) {
  return LLVM::InlineAsmOp::create(
             builder, result, operands, text, constraints,
             /*has_side_effects=*/false, /*is_align_stack=*/false,
             LLVM::tailcallkind::TailCallKind::None, /*asm_dialect=*/nullptr,
             /*operand_attrs=*/nullptr)
      .getRes();
}

SmallVector<Value> rnnexport::loadAndAdvance(ImplicitLocOpBuilder &builder,
                                             Value &address, int64_t count) {
  SmallVector<Type> types(count, builder.getF32Type());
  types.push_back(address.getType());
  int64_t first = kScalarRegisters - count;
  std::string constraints;
  for (int64_t number : llvm::seq(first, kScalarRegisters))
    constraints += "={s" + std::to_string(number) + "},";
  Value all = buildAssembly(
      builder, LLVM::LLVMStructType::getLiteral(builder.getContext(), types),
      address, llvm::formatv("vldmia ${0}!, {{s{1}-s31}", count, first).str(),
      constraints + "=r," + std::to_string(count));
  address = LLVM::ExtractValueOp::create(builder, all, count);
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t position) -> Value {
    return LLVM::ExtractValueOp::create(builder, all, position);
  });
}

static Value addressOfFloats(ImplicitLocOpBuilder &builder,
                             ArrayRef<double> numbers) {
  SmallVector<float> floats(numbers);
  StringRef bytes(reinterpret_cast<const char *>(floats.data()),
                  floats.size() * sizeof(float));
  std::string name = "constants_" + llvm::toHex(bytes);
  auto module =
      builder.getInsertionBlock()->getParent()->getParentOfType<ModuleOp>();
  if (!module.lookupSymbol(name)) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(module.getBody());
    LLVM::GlobalOp::create(
        builder, LLVM::LLVMArrayType::get(builder.getI8Type(), bytes.size()),
        /*isConstant=*/true, LLVM::Linkage::Private, name,
        builder.getStringAttr(bytes), /*alignment=*/sizeof(float));
  }
  return LLVM::AddressOfOp::create(
      builder, LLVM::LLVMPointerType::get(builder.getContext()), name);
}

Value rnnexport::buildLoadedPolynomial(ImplicitLocOpBuilder &builder, Value x,
                                       ArrayRef<double> highestFirst) {
  int64_t first = kScalarRegisters - static_cast<int64_t>(highestFirst.size());
  std::string text = llvm::formatv("vldmia $1, {{s{0}-s31}", first);
  std::string constraints = "=&{s31},r,t";
  for (int64_t sum : llvm::seq(first, kScalarRegisters - 1)) {
    text += llvm::formatv("\nvfma.f32 s{0}, s{1}, $2", sum + 1, sum);
    constraints += ",~{s" + std::to_string(sum) + "}";
  }
  return buildAssembly(builder, x.getType(),
                       {addressOfFloats(builder, highestFirst), x}, text,
                       constraints);
}

Value rnnexport::hideOrigin(ImplicitLocOpBuilder &builder, Value pointer) {
  return buildAssembly(builder, pointer.getType(), pointer, "", "=r,0");
}
