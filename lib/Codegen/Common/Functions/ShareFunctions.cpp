// The layers of a model repeat, so most of its functions are equal but for the
// weights that they name. Upstream merges only those that are equal in all.

#include "Codegen/Common/Passes.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Outline.h"
#include "Support/Walks.h"
#include "Symbols.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/MapVector.h"

#include <map>

namespace mlir::rnnexport {
#define GEN_PASS_DEF_SHAREFUNCTIONS
#include "Codegen/Common/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// Equal for two functions exactly if only their names, their locations and the
/// globals that they read differ.
using Fingerprint = std::vector<uintptr_t>;

static Fingerprint fingerprintOf(func::FuncOp function) {
  Fingerprint words;
  DenseMap<const void *, uintptr_t> numbers;
  auto add = [&](auto uniqued) {
    words.push_back(reinterpret_cast<uintptr_t>(uniqued.getAsOpaquePointer()));
  };
  auto addNumbered = [&](const void *identity) {
    words.push_back(
        numbers.try_emplace(identity, numbers.size()).first->second);
  };
  auto define = [&](ValueRange values) {
    words.push_back(values.size());
    for (Value value : values) {
      addNumbered(value.getAsOpaquePointer());
      add(value.getType());
    }
  };
  function->walk<WalkOrder::PreOrder>([&](Operation *op) {
    add(op->getName());
    if (op == function) {
      NamedAttrList attributes(op->getAttrDictionary());
      attributes.erase(function.getSymNameAttrName());
      attributes.erase(kSharedWith);
      add(attributes.getDictionary(op->getContext()));
    } else if (!isa<memref::GetGlobalOp>(op)) {
      add(op->getAttrDictionary());
    }
    words.push_back(op->getNumOperands());
    for (Value operand : op->getOperands())
      addNumbered(operand.getAsOpaquePointer());
    for (Block *successor : op->getSuccessors())
      addNumbered(successor);
    define(op->getResults());
    addNumbered(op == function ? nullptr : op->getBlock());
    for (Region &region : op->getRegions()) {
      words.push_back(region.getBlocks().size());
      for (Block &block : region) {
        addNumbered(&block);
        define(block.getArguments());
      }
    }
  });
  return words;
}

static int64_t othersOf(func::FuncOp function) {
  auto count = function->getAttrOfType<IntegerAttr>(kSharedWith);
  return count ? count.getInt() : 0;
}

static void countAsShared(func::FuncOp shared, ArrayRef<func::FuncOp> group) {
  int64_t others = -1;
  for (func::FuncOp function : group)
    others += 1 + othersOf(function);
  shared->setAttr(kSharedWith, Builder(shared).getIndexAttr(others));
}

/// A copy of the function that takes, last, the addresses of some of its
/// globals.
static func::FuncOp cloneTakingGlobals(func::FuncOp function,
                                       ArrayRef<size_t> positions,
                                       SymbolTable &symbols) {
  func::FuncOp shared = function.clone();
  symbols.insert(shared);
  shared.setNoInline(true);
  auto reads = collectOps<memref::GetGlobalOp>(shared);
  for (size_t position : positions) {
    memref::GetGlobalOp read = reads[position];
    ImplicitLocOpBuilder builder(read.getLoc(), read);
    std::ignore = shared.insertArgument(
        shared.getNumArguments(), LLVM::LLVMPointerType::get(read.getContext()),
        nullptr, read.getLoc());
    BlockArgument address = shared.getArguments().back();
    if (symbols.lookup<memref::GlobalOp>(read.getName()).getConstant())
      markUnaliased(shared, address);
    read.replaceAllUsesWith(
        buildBufferAt(builder, address, read.getType(), {}));
    read.erase();
  }
  return shared;
}

/// Leaves the function only a call of `shared`, with its own globals.
static void forwardTo(func::FuncOp shared, func::FuncOp function,
                      ArrayRef<size_t> positions) {
  auto reads = collectOps<memref::GetGlobalOp>(function);
  Region old;
  old.takeBody(function.getBody());
  auto builder = ImplicitLocOpBuilder::atBlockBegin(function.getLoc(),
                                                    function.addEntryBlock());
  SmallVector<Value> arguments(function.getArguments());
  for (size_t position : positions)
    arguments.push_back(
        buildAddress(builder, builder.clone(*reads[position])->getResult(0)));
  func::ReturnOp::create(
      builder, func::CallOp::create(builder, shared, arguments).getResults());
  function.setNoInline(false);
}

namespace {
class Sharer {
public:
  explicit Sharer(ModuleOp module) : module(module), symbols(module) {}

  /// Returns whether callers have changed, and so may now be equal too.
  bool shareOnce();

private:
  void share(ArrayRef<func::FuncOp> group);

  ModuleOp module;
  SymbolTable symbols;
  DenseSet<Operation *> forwarders;
  DenseMap<StringAttr, StringAttr> replacements;
};
} // namespace

void Sharer::share(ArrayRef<func::FuncOp> group) {
  func::FuncOp first = group.front();
  auto reads = collectOps<memref::GetGlobalOp>(first);
  llvm::SmallBitVector differs(reads.size());
  for (func::FuncOp function : group.drop_front())
    for (auto [position, read] :
         llvm::enumerate(collectOps<memref::GetGlobalOp>(function)))
      if (read.getNameAttr() != reads[position].getNameAttr())
        differs.set(position);

  if (differs.none()) {
    countAsShared(first, group);
    for (func::FuncOp function : group.drop_front()) {
      replacements[function.getSymNameAttr()] = first.getSymNameAttr();
      symbols.erase(function);
    }
    return;
  }
  SmallVector<size_t> positions(differs.set_bits());
  func::FuncOp shared = cloneTakingGlobals(first, positions, symbols);
  countAsShared(shared, group);
  for (func::FuncOp function : group) {
    forwardTo(shared, function, positions);
    forwarders.insert(function);
  }
}

bool Sharer::shareOnce() {
  llvm::MapVector<Fingerprint, SmallVector<func::FuncOp, 1>,
                  std::map<Fingerprint, unsigned>>
      groups;
  for (auto function : module.getOps<func::FuncOp>())
    if (function.isPrivate() && !function.isExternal() &&
        !forwarders.contains(function))
      groups[fingerprintOf(function)].push_back(function);
  replacements.clear();
  for (ArrayRef<func::FuncOp> group : llvm::make_second_range(groups))
    if (group.size() > 1)
      share(group);
  redirectUses(module, replacements);
  return !replacements.empty();
}

namespace {
struct ShareFunctions : rnnexport::impl::ShareFunctionsBase<ShareFunctions> {
  void runOnOperation() override {
    if (!rnnabi::requireTarget(getOperation()))
      return signalPassFailure();
    Sharer sharer(getOperation());
    while (sharer.shareOnce())
      continue;
  }
};
} // namespace
