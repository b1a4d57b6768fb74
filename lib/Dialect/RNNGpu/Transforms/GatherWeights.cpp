#include "Dialect/RNNGpu/IR/RNNGpu.h"
#include "Dialect/RNNGpu/Transforms/Passes.h"
#include "Support/Bytes.h"
#include "Support/Index.h"
#include "Support/Walks.h"
#include "rnnexport/Runtime/ModelAbi.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::rnnexport::rnngpu {
#define GEN_PASS_DEF_GATHERWEIGHTS
#include "Dialect/RNNGpu/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport::rnngpu

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

namespace {
struct GatherWeights : rnngpu::impl::GatherWeightsBase<GatherWeights> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    // A load that is still outside a kernel is the host's own.
    auto isOnDevice = [](OpOperand &use) {
      return !isa<memref::LoadOp>(use.getOwner());
    };
    std::string bytes;
    DenseMap<Operation *, int64_t> offsets;
    SmallVector<memref::GetGlobalOp> uploaded;
    for (auto use : rnnexport::collectOps<memref::GetGlobalOp>(module)) {
      if (llvm::none_of(use->getUses(), isOnDevice))
        continue;
      uploaded.push_back(use);
      auto global = symbols.lookup<memref::GlobalOp>(use.getName());
      auto elements =
          dyn_cast_or_null<DenseElementsAttr>(global.getConstantInitValue());
      if (!elements) {
        use.emitError("a GPU takes only buffers of dense constants");
        return signalPassFailure();
      }
      if (offsets.try_emplace(global, bytes.size()).second) {
        bytes += rawBytes(elements);
        bytes.resize(llvm::alignTo(bytes.size() + elements.empty(),
                                   model_runtime::abi::kAlignment));
      }
    }

    ImplicitLocOpBuilder builder(module.getLoc(), &getContext());
    auto size = static_cast<int64_t>(bytes.size());
    auto type = MemRefType::get({size}, builder.getI8Type());
    for (memref::GetGlobalOp use : uploaded) {
      builder.setInsertionPoint(use);
      Value view = memref::ViewOp::create(
          builder, use.getType(), WeightsOp::create(builder, type),
          rnnexport::Index(builder, offsets[symbols.lookup(use.getName())]),
          ValueRange());
      use.getResult().replaceUsesWithIf(view, isOnDevice);
    }
    if (uploaded.empty())
      return;
    builder.setInsertionPointToStart(module.getBody());
    memref::GlobalOp::create(
        builder, kWeights, /*sym_visibility=*/StringAttr(), type,
        DenseElementsAttr::getFromRawBuffer(
            RankedTensorType::get({size}, builder.getI8Type()),
            ArrayRef(bytes.data(), bytes.size())),
        /*constant=*/true, /*alignment=*/IntegerAttr());
  }
};
} // namespace
