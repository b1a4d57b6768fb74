#include "Analysis/Layout.h"
#include "Support/Index.h"
#include "Support/Remarks.h"
#include "Support/Walks.h"
#include "Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_HOISTALLOCATIONS
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

namespace {
/// Where an allocation goes, and its dynamic sizes there.
struct Destination {
  Operation *loop;
  SmallVector<Polynomial> sizes;
  /// Whether a trip may need less than that.
  bool isBound = false;
};
} // namespace

static constexpr Declined kSizeChanges = {"its size may change"};

static SmallVector<Polynomial> dynamicSizesOf(memref::AllocOp alloc) {
  return llvm::map_to_vector(alloc.getDynamicSizes(),
                             [](Value size) { return Layouts().number(size); });
}

static OrDeclined<Destination> outermostLoop(memref::AllocOp alloc) {
  Destination found{nullptr, dynamicSizesOf(alloc)};
  for (Operation *outer = alloc->getParentOp();
       isa<scf::SCFDialect>(outer->getDialect()) &&
       llvm::all_of(found.sizes,
                    [&](const Polynomial &size) {
                      return size.isDefinedOutside(outer);
                    });
       outer = outer->getParentOp())
    if (isa<LoopLikeOpInterface>(outer))
      found.loop = outer;
  if (!found.loop)
    return kSizeChanges;
  return found;
}

static OrDeclined<Destination> loopOfBlock(memref::AllocOp alloc,
                                           StringRef marker) {
  Operation *branch = alloc->getParentOp(), *loop = branch->getParentOp();
  if (!isa<scf::IfOp>(branch))
    return kSizeChanges;
  if (!isa<scf::ForOp>(loop) ||
      llvm::none_of(*alloc->getBlock(), [&](Operation &op) {
        return op.getName().getStringRef() == marker;
      }))
    return Declined{"it is in a branch that may never be taken"};
  if (alloc.getType().hasStaticShape())
    return Destination{loop, {}};
  // Any other size would change the strides.
  if (ShapedType::isDynamicShape(alloc.getType().getShape().drop_front()))
    return kSizeChanges;
  std::optional<Polynomial> bound =
      dynamicSizesOf(alloc).front().boundOutside(loop);
  if (!bound)
    return kSizeChanges;
  return Destination{loop, {*bound}, /*isBound=*/true};
}

static void moveOut(memref::AllocOp alloc, memref::DeallocOp free,
                    const Destination &destination) {
  ImplicitLocOpBuilder builder(alloc.getLoc(), destination.loop);
  auto sizes =
      llvm::map_to_vector(destination.sizes, [&](const Polynomial &size) {
        return size.build(builder);
      });
  auto hoisted = cast<memref::AllocOp>(builder.clone(*alloc));
  hoisted.getDynamicSizesMutable().assign(sizes);
  free.getMemrefMutable().set(hoisted);
  free->moveAfter(destination.loop);

  Value view = hoisted;
  if (destination.isBound) {
    builder.setInsertionPoint(alloc);
    int64_t rank = alloc.getType().getRank();
    view = memref::SubViewOp::create(
        builder, view, SmallVector<OpFoldResult>(rank, builder.getIndexAttr(0)),
        alloc.getMixedSizes(),
        SmallVector<OpFoldResult>(rank, builder.getIndexAttr(1)));
    view = builder.createOrFold<memref::CastOp>(alloc.getType(), view);
  }
  alloc.replaceAllUsesWith(view);
  alloc.erase();
}

namespace {
struct HoistAllocations
    : rnnexport::impl::HoistAllocationsBase<HoistAllocations> {
  using Base::Base;

  void runOnOperation() override {
    for (auto free : collectOps<memref::DeallocOp>(getOperation())) {
      auto alloc = free.getMemref().getDefiningOp<memref::AllocOp>();
      if (!alloc || alloc->getBlock() != free->getBlock() ||
          !alloc->getParentOfType<LoopLikeOpInterface>())
        continue;
      OrDeclined<Destination> destination =
          beside.empty() ? outermostLoop(alloc) : loopOfBlock(alloc, beside);
      if (!destination) {
        remarkDeclined(Choice::Hoist, alloc.getLoc(),
                       "a buffer is allocated on each trip",
                       destination.reason);
        continue;
      }
      remarkTaken(Choice::Hoist, alloc.getLoc(),
                  "a buffer is allocated once, before the loop");
      moveOut(alloc, free, *destination);
    }
  }
};
} // namespace
