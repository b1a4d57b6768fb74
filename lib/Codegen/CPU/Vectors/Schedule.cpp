#include "Schedule.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

void rnnexport::shortenLives(Block::iterator begin, Block::iterator end) {
  auto ops =
      llvm::to_vector(llvm::make_pointer_range(llvm::make_range(begin, end)));
  // What has no work of its own to do can wait, and addresses come with it.
  auto canWait = [](Operation *op) {
    return isa<vector::LoadOp, memref::LoadOp, vector::ShuffleOp,
               vector::FromElementsOp, vector::ExtractOp>(op) ||
           llvm::any_of(op->getResultTypes(), llvm::IsaPred<IndexType>);
  };
  auto isStore = llvm::IsaPred<vector::StoreOp, memref::StoreOp>;
  DenseSet<Operation *> pending(llvm::from_range, ops);
  auto place = [&](auto &self, Operation *op) -> void {
    if (!pending.erase(op))
      return;
    op->walk([&](Operation *inner) {
      for (Value operand : inner->getOperands())
        self(self, operand.getDefiningOp());
    });
    op->moveBefore(op->getBlock(), end);
  };
  for (Operation *op : ops) {
    if (canWait(op))
      continue;
    place(place, op);
    for (Operation *user : op->getUsers())
      if (isStore(user))
        place(place, user);
  }
}
