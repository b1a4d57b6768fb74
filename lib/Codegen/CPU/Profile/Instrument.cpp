// A clock takes longer to read than a short step takes to run. So each op only
// stores its number, which a timer samples.

#include "Codegen/CPU/Functions/Roles.h"
#include "Codegen/CPU/Passes.h"
#include "Codegen/CPU/Products/PanelFormat.h"
#include "Codegen/Common/Functions/Symbols.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Support/Builders.h"
#include "Support/Walks.h"
#include "Symbols.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_INSTRUMENT
#include "Codegen/CPU/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
namespace json = llvm::json;

/// The sites that stand for no op.
static constexpr int64_t kOutside = 0, kSetUp = 1;

static std::string profileSymbol(StringRef part) {
  return (kProfileSymbol + "_" + part).str();
}

/// The depth and the columns of the weights, without padding.
static SmallVector<int64_t> weightShapeOf(rnncpu::ProductOp op) {
  if (auto shape = op->getAttrOfType<DenseI64ArrayAttr>(kUnpaddedShape))
    return llvm::to_vector(shape.asArrayRef());
  PanelFormat format{rnnabi::targetOf(op), op.getEncoding(),
                     getElementTypeOrSelf(op.getOut())};
  return format.paddedShape(op.getPanels().getType());
}

/// The type that the op multiplies and adds in, or null.
static Type arithmeticOf(Operation *op) {
  if (auto product = dyn_cast<rnncpu::ProductOp>(op)) {
    Type rows = getElementTypeOrSelf(product.getRows());
    return rows.isInteger() ? rows : getElementTypeOrSelf(product.getOut());
  }
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  Operation *product = structured ? summedProductOf(structured) : nullptr;
  return product ? product->getResult(0).getType() : nullptr;
}

/// The scan ends at the first number that is not zero, as the kernel's does.
static Value buildHasNonzero(ImplicitLocOpBuilder &builder, Value buffer) {
  Index zero(builder, 0), total(builder, 1);
  SmallVector<Index> sizes;
  for (OpFoldResult size :
       memref::getMixedSizes(builder, builder.getLoc(), buffer))
    total = total * sizes.emplace_back(builder, size);
  auto isInside = [&](Value position) -> Value {
    return arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, position,
                                 total);
  };
  // It jumps past the end on finding one.
  auto scan = scf::WhileOp::create(builder, builder.getIndexType(), Value(zero),
                                   nullptr, nullptr);
  builder.setInsertionPointToStart(scan.getBeforeBody());
  scf::ConditionOp::create(builder, isInside(scan.getBeforeArguments()[0]),
                           scan.getBeforeArguments());
  builder.setInsertionPointToStart(scan.getAfterBody());
  Index position(builder, scan.getAfterArguments()[0]), rest = position;
  SmallVector<Value> indices(sizes.size());
  for (size_t axis : llvm::reverse(llvm::seq(sizes.size()))) {
    indices[axis] = rest % sizes[axis];
    rest = rest / sizes[axis];
  }
  Value element = memref::LoadOp::create(builder, buffer, indices);
  Value isZero = arith::CmpFOp::create(
      builder, arith::CmpFPredicate::OEQ, element,
      arith::ConstantOp::create(builder,
                                builder.getZeroAttr(element.getType())));
  scf::YieldOp::create(builder, Value(arith::SelectOp::create(
                                    builder, isZero, position + 1, total + 1)));
  builder.setInsertionPointAfter(scan);
  return arith::CmpIOp::create(builder, arith::CmpIPredicate::sgt,
                               scan.getResult(0), total);
}

static Value buildMultiplyAdds(ImplicitLocOpBuilder &builder, Operation *op) {
  Index count(builder, 1);
  auto product = dyn_cast<rnncpu::ProductOp>(op);
  if (!product) {
    for (Range loop :
         cast<linalg::LinalgOp>(op).createLoopRanges(builder, op->getLoc()))
      count = count * Index(builder, loop.size);
    return count;
  }
  for (int64_t size : weightShapeOf(product))
    count = count * size;
  for (int64_t axis : llvm::seq(product.getOut().getType().getRank() - 1))
    count = count * builder.createOrFold<memref::DimOp>(product.getOut(), axis);
  if (!product.getSkipsZeros())
    return count;
  // A row that was rounded to integers is zero if its scale is.
  Value scales = product.getRowScales();
  Value isDone =
      buildHasNonzero(builder, scales ? scales : Value(product.getRows()));
  return arith::SelectOp::create(builder, isDone, count, Index(builder, 0));
}

namespace {
class Instrumenter {
public:
  explicit Instrumenter(ModuleOp module)
      : builder(module.getLoc(), module.getContext()), module(module) {
    sites.push_back(json::Object{{"operation", "calling from Python"}});
    sites.push_back(json::Object{{"operation", "setting up"}});
  }

  void instrumentOps(func::FuncOp function);
  void markEntry(func::FuncOp function);
  void addGlobals();

  /// Charges all that a task does to the place that starts it.
  void markTasks(func::FuncOp function, SymbolTable &symbols);

private:
  int64_t addSite(Location loc, const Twine &operation);
  void mark(int64_t site);
  void count(Operation *op, int64_t site, bool isShared);
  void countWithin(func::FuncOp task, int64_t site, SymbolTable &symbols);
  Value addressOf(StringRef part) {
    return LLVM::AddressOfOp::create(
        builder, LLVM::LLVMPointerType::get(builder.getContext()),
        profileSymbol(part));
  }

  ImplicitLocOpBuilder builder;
  ModuleOp module;
  json::Array sites;
  DenseSet<Operation *> counted;
};
} // namespace

int64_t Instrumenter::addSite(Location loc, const Twine &operation) {
  json::Object site{{"operation", operation.str()}};
  if (auto place = loc->findInstanceOf<FileLineColLoc>()) {
    site["file"] = json::fixUTF8(place.getFilename());
    site["line"] = place.getLine();
  }
  if (auto layer = loc->findInstanceOf<NameLoc>())
    site["layer"] = json::fixUTF8(layer.getName());
  sites.push_back(std::move(site));
  return static_cast<int64_t>(sites.size()) - 1;
}

void Instrumenter::mark(int64_t site) {
  Value number = arith::ConstantIntOp::create(builder, site, 64);
  LLVM::StoreOp::create(builder, number, addressOf("current"))
      .setVolatile_(true);
}

void Instrumenter::count(Operation *op, int64_t site, bool isShared) {
  Type type = arithmeticOf(op), wide = builder.getI64Type();
  if (!type)
    return;
  json::Object &fields = *sites[site].getAsObject();
  if (!isa<FloatType>(type))
    fields["arithmetic"] = "integer";
  else
    fields.try_emplace("arithmetic", type.isF64() ? "float64" : "float32");

  builder.setInsertionPoint(op);
  Value amount =
      arith::IndexCastOp::create(builder, wide, buildMultiplyAdds(builder, op));
  Value counts = addressOf("counts");
  Value total = LLVM::GEPOp::create(builder, counts.getType(), wide, counts,
                                    LLVM::GEPArg(static_cast<int32_t>(site)));
  if (isShared) {
    LLVM::AtomicRMWOp::create(builder, LLVM::AtomicBinOp::add, total, amount,
                              LLVM::AtomicOrdering::monotonic);
    return;
  }
  Value before = LLVM::LoadOp::create(builder, wide, total);
  LLVM::StoreOp::create(builder, arith::AddIOp::create(builder, before, amount),
                        total);
}

void Instrumenter::instrumentOps(func::FuncOp function) {
  for (Operation *op : collectOps<Operation *>(function)) {
    if (!isTensorOp(op) &&
        (!isa<LoopLikeOpInterface>(op) || containsOp(op, isTensorOp)))
      continue;
    std::string operation = roleOf(op).str();
    if (auto product = dyn_cast<rnncpu::ProductOp>(op)) {
      SmallVector<int64_t> shape = weightShapeOf(product);
      operation += llvm::formatv(" {0}x{1}", shape[0], shape[1]);
    }
    int64_t site = addSite(op->getLoc(), operation);
    builder.setInsertionPoint(op);
    mark(site);
    count(op, site, /*isShared=*/false);
  }
}

void Instrumenter::countWithin(func::FuncOp task, int64_t site,
                               SymbolTable &symbols) {
  if (!counted.insert(task).second)
    return;
  for (Operation *op : collectOps<Operation *>(task)) {
    if (StringAttr callee = functionNamedBy(op))
      countWithin(symbols.lookup<func::FuncOp>(callee), site, symbols);
    count(op, site, /*isShared=*/true);
  }
}

void Instrumenter::markTasks(func::FuncOp function, SymbolTable &symbols) {
  DenseMap<Location, int64_t> sitesByPlace;
  for (Operation *op : collectOps<Operation *>(function)) {
    StringAttr name = functionNamedBy(op);
    if (!name)
      continue;
    auto task = symbols.lookup<func::FuncOp>(name);
    auto [known, isNew] = sitesByPlace.try_emplace(task.getLoc());
    if (isNew)
      known->second = addSite(task.getLoc(), "work for threads");
    builder.setInsertionPoint(op);
    mark(known->second);
    countWithin(task, known->second, symbols);
  }
}

void Instrumenter::markEntry(func::FuncOp function) {
  builder.setInsertionPointToStart(&function.front());
  mark(kSetUp);
  builder.setInsertionPoint(function.front().getTerminator());
  mark(kOutside);
}

void Instrumenter::addGlobals() {
  builder.setInsertionPointToStart(module.getBody());
  auto define = [&](StringRef part, Type type, Attribute contents) {
    LLVM::GlobalOp::create(builder, type, isa<StringAttr>(contents),
                           LLVM::Linkage::External, profileSymbol(part),
                           contents, alignof(int64_t));
  };
  Type wide = builder.getI64Type();
  auto size = static_cast<int64_t>(sites.size());
  define("current", wide, builder.getI64IntegerAttr(kOutside));
  define("counts", LLVM::LLVMArrayType::get(wide, size),
         builder.getZeroAttr(RankedTensorType::get(size, wide)));
  std::string text = llvm::formatv("{0}", json::Value(std::move(sites)));
  text += '\0';
  define("sites", LLVM::LLVMArrayType::get(builder.getI8Type(), text.size()),
         builder.getStringAttr(text));
}

namespace {
struct Instrument : rnnexport::impl::InstrumentBase<Instrument> {
  using Base::Base;

  void runOnOperation() override {
    if (!rnnabi::requireTarget(getOperation()))
      return signalPassFailure();
    Instrumenter instrumenter(getOperation());
    SymbolTable symbols(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      if (function.isPublic() || oneThread)
        instrumenter.instrumentOps(function);
      if (function.isPublic() && !oneThread)
        instrumenter.markTasks(function, symbols);
      if (function.isPublic())
        instrumenter.markEntry(function);
    }
    instrumenter.addGlobals();
  }
};
} // namespace
