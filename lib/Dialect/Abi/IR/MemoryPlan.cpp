#include "MemoryPlan.h"

#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace mlir::rnnexport;
using rnnabi::MemoryPlan;

static constexpr llvm::StringLiteral kMemoryPlan = "rnnabi.memory";

std::optional<int64_t> rnnabi::fixedBytes(ArrayRef<int64_t> shape,
                                          int64_t width) {
  int64_t bytes = width;
  for (int64_t size : shape)
    if (size < 0 ||
        llvm::MulOverflow(bytes, std::max<int64_t>(size, 1), bytes) ||
        bytes > kLargestFixedBuffer)
      return std::nullopt;
  return llvm::is_contained(shape, 0) ? 0 : bytes;
}

MemoryPlan MemoryPlan::of(ModuleOp module) {
  auto fields = module->getAttrOfType<DictionaryAttr>(kMemoryPlan);
  auto list = [&](StringRef name) {
    return SmallVector<int64_t>(
        fields.getAs<DenseI64ArrayAttr>(name).asArrayRef());
  };
  return {fields.getAs<IntegerAttr>("arena_bytes").getInt(),
          fields.getAs<IntegerAttr>("thread_bytes").getInt(),
          fields.getAs<BoolAttr>("needs_heap").getValue(), list("result_bytes"),
          list("patched")};
}

void MemoryPlan::attachTo(ModuleOp module) const {
  Builder builder(module);
  NamedAttrList fields;
  fields.set("arena_bytes", builder.getI64IntegerAttr(arenaBytes));
  fields.set("thread_bytes", builder.getI64IntegerAttr(threadBytes));
  fields.set("needs_heap", builder.getBoolAttr(needsHeap));
  fields.set("result_bytes", builder.getDenseI64ArrayAttr(resultBytes));
  fields.set("patched", builder.getDenseI64ArrayAttr(patched));
  module->setAttr(kMemoryPlan, fields.getDictionary(module.getContext()));
}
