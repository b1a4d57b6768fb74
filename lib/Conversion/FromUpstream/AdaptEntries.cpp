// Makes each public function something that the runtime can call.

#include "Contract.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_ADAPTENTRIES
#include "rnnexport/Conversion/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

//===----------------------------------------------------------------------===//
// Names
//===----------------------------------------------------------------------===//

/// JAX's `state['h'][0]` becomes `state.h.0`. A path through the anonymous
/// `root` loses that, and gives no name if all that is left is positions.
static std::string nameFromPath(StringRef path, StringRef root) {
  SmallVector<StringRef> parts;
  llvm::SplitString(path, parts, "[]'\".");
  if (!parts.empty() && parts.front() == root)
    parts.erase(parts.begin());
  if (llvm::all_of(parts, [](StringRef part) {
        return llvm::all_of(part, llvm::isDigit);
      }))
    return "";
  return llvm::join(parts, ".");
}

static std::string foreignName(DictionaryAttr attributes) {
  if (!attributes)
    return "";
  for (StringRef key : {"iree.abi.name", "ml_program.identifier", "onnx.name"})
    if (auto name = attributes.getAs<StringAttr>(key))
      return name.str();
  if (auto path = attributes.getAs<StringAttr>("jax.arg_info"))
    return nameFromPath(path, "args");
  if (auto path = attributes.getAs<StringAttr>("jax.result_info"))
    return nameFromPath(path, "result");
  auto keys = attributes.getAs<ArrayAttr>("tf_saved_model.index_path");
  return keys && llvm::all_of(keys, llvm::IsaPred<StringAttr>)
             ? llvm::join(keys.getAsValueRange<StringAttr>(), ".")
             : "";
}

/// JAX gives the path of an argument as its location.
static std::string nameFromLocation(Location loc) {
  auto named = dyn_cast<NameLoc>(loc);
  bool isPath = named && llvm::all_of(named.getName().getValue(), [](char c) {
                  return llvm::isAlnum(c) || StringRef("_[]'.").contains(c);
                });
  return isPath ? nameFromPath(named.getName(), "args") : "";
}

/// Keeps only our attributes. A name is added unless another port has it.
static bool adoptNames(SmallVectorImpl<DictionaryAttr> &ports,
                       ArrayRef<std::string> names, StringRef fallback) {
  llvm::StringSet<> taken;
  for (auto [position, port] : llvm::enumerate(ports)) {
    auto own = port.getAs<StringAttr>(attr::kName);
    taken.insert(own ? own.str() : (fallback + Twine(position)).str());
  }
  bool hasChanged = false;
  for (auto [port, name] : llvm::zip(ports, names)) {
    NamedAttrList kept;
    for (NamedAttribute attribute : port)
      if (attribute.getName().strref().starts_with("rnnexport."))
        kept.push_back(attribute);
    MLIRContext *context = port.getContext();
    if (!name.empty() && !kept.get(attr::kName) && taken.insert(name).second)
      kept.set(attr::kName, StringAttr::get(context, name));
    hasChanged |= std::exchange(port, kept.getDictionary(context)) != port;
  }
  return hasChanged;
}

static bool namePorts(func::FuncOp entry) {
  SmallVector<DictionaryAttr> arguments, results;
  entry.getAllArgAttrs(arguments);
  entry.getAllResultAttrs(results);
  auto names = llvm::map_to_vector(arguments, foreignName);
  for (auto [name, argument] : llvm::zip(names, entry.getArguments()))
    if (name.empty())
      name = nameFromLocation(argument.getLoc());
  auto empty = DictionaryAttr::get(entry.getContext());
  for (DictionaryAttr &port : llvm::concat<DictionaryAttr>(arguments, results))
    port = port ? port : empty;
  bool hasNewArguments = adoptNames(arguments, names, "input");
  bool hasNewResults =
      adoptNames(results, llvm::map_to_vector(results, foreignName), "output");
  if (hasNewArguments)
    entry.setAllArgAttrs(arguments);
  if (hasNewResults)
    entry.setAllResultAttrs(results);
  return hasNewArguments || hasNewResults;
}

/// Some would reach LLVM, or steer upstream's passes.
static void dropForeignAttributes(Operation *op) {
  if (upstream::verdictOn(op->getName()) == upstream::Verdict::Refused &&
      !isa<ModuleOp>(op))
    return;
  for (NamedAttribute attribute : op->getDiscardableAttrDictionary()) {
    StringRef name = attribute.getName();
    if (!name.starts_with("rnn") &&
        !llvm::is_contained(op->getName().getAttributeNames(), name) &&
        name != SymbolTable::getVisibilityAttrName())
      op->removeDiscardableAttr(name);
  }
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

/// A caller passes tensors, and knows no `index`.
static Type portType(Type type) {
  if (!upstream::whyRefused(type).empty())
    return type;
  Type element = getElementTypeOrSelf(type);
  if (element.isIndex())
    element = IntegerType::get(type.getContext(), 64);
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.clone(element) : RankedTensorType::get({}, element);
}

/// Between a type and its `portType`, either way.
static Value convertPort(ImplicitLocOpBuilder &builder, Value value, Type to) {
  if (!isa<ShapedType>(to) && isa<ShapedType>(value.getType()))
    value = tensor::ExtractOp::create(builder, value, ValueRange());
  bool wraps = isa<ShapedType>(to) && !isa<ShapedType>(value.getType());
  Type unwrapped = wraps ? getElementTypeOrSelf(to) : to;
  if (value.getType() != unwrapped)
    value = arith::IndexCastOp::create(builder, unwrapped, value);
  return wraps ? tensor::FromElementsOp::create(builder, to, value) : value;
}

static bool adaptTypes(func::FuncOp entry) {
  auto type =
      FunctionType::get(entry.getContext(),
                        llvm::map_to_vector(entry.getArgumentTypes(), portType),
                        llvm::map_to_vector(entry.getResultTypes(), portType));
  Operation *exit = entry.front().getTerminator();
  if (type == entry.getFunctionType() || !entry.getBody().hasOneBlock() ||
      !isa<func::ReturnOp>(exit) ||
      !SymbolTable::symbolKnownUseEmpty(entry, entry->getParentOp()))
    return false;
  ImplicitLocOpBuilder builder(exit->getLoc(), exit);
  for (auto [result, port] :
       llvm::zip(exit->getOpOperands(), type.getResults()))
    result.set(convertPort(builder, result.get(), port));
  builder.setInsertionPointToStart(&entry.front());
  for (auto [argument, port] :
       llvm::zip(entry.getArguments(), type.getInputs())) {
    auto uses = llvm::to_vector(llvm::make_pointer_range(argument.getUses()));
    Type inner = argument.getType();
    argument.setType(port);
    builder.setLoc(argument.getLoc());
    Value value = convertPort(builder, argument, inner);
    for (OpOperand *use : uses)
      use->set(value);
  }
  entry.setFunctionType(type);
  return true;
}

namespace {
struct AdaptEntries : rnnexport::impl::AdaptEntriesBase<AdaptEntries> {
  void runOnOperation() override {
    getOperation().walk(dropForeignAttributes);
    bool hasChanged = false;
    for (auto entry : getOperation().getOps<func::FuncOp>()) {
      if (!entry.isPublic() || entry.isExternal())
        continue;
      hasChanged |= namePorts(entry);
      hasChanged |= adaptTypes(entry);
    }
    if (!hasChanged)
      markAllAnalysesPreserved();
  }
};
} // namespace
