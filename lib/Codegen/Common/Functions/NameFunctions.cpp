// Profilers and debuggers show these names, and a library ships with them.

#include "Codegen/Common/Passes.h"
#include "Support/Folders.h"
#include "Support/Walks.h"
#include "Symbols.h"

#include "llvm/ADT/StringExtras.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_NAMEFUNCTIONS
#include "Codegen/Common/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// The end of a layer's name says the most.
static constexpr size_t kLongestLayerName = 56;

static std::string toIdentifier(StringRef text) {
  std::string name;
  for (char letter : text)
    if (llvm::isAlnum(letter))
      name += letter;
    else if (!name.empty() && name.back() != '_')
      name += '_';
  return StringRef(name).take_back(kLongestLayerName).trim('_').str();
}

/// The first place that the location names, or nothing.
static std::string layerAt(Location loc) {
  std::string layer;
  loc->walk([&](Location part) {
    if (auto line = dyn_cast<FileLineColLoc>(part)) {
      StringRef path = line.getFilename();
      layer =
          (path.drop_front(folderLength(path)) + ":" + Twine(line.getLine()))
              .str();
    } else if (auto node = dyn_cast<NameLoc>(part)) {
      // An ONNX node reads as "model.onnx: Conv node 'name'".
      layer = withoutFolders(node.getName());
      if (StringRef quoted = StringRef(layer).split('\'').second;
          !toIdentifier(quoted).empty())
        layer = quoted.str();
    }
    return layer.empty() ? WalkResult::advance() : WalkResult::interrupt();
  });
  return toIdentifier(layer);
}

/// The name without the numbers that made it unique.
static StringRef stemOf(func::FuncOp function) {
  return function.getSymName().rtrim("_0123456789");
}

namespace {
struct NameFunctions : rnnexport::impl::NameFunctionsBase<NameFunctions> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    DenseMap<StringAttr, StringAttr> names;
    for (auto function : collectOps<func::FuncOp>(getOperation())) {
      std::string layer = layerAt(function.getLoc());
      if (!function.isPrivate() || layer.empty())
        continue;
      std::string name = (stemOf(function) + "." + layer).str();
      if (auto others = function->getAttrOfType<IntegerAttr>(kSharedWith))
        name += ".and_" + std::to_string(others.getInt()) + "_more";
      StringAttr old = function.getSymNameAttr();
      symbols.remove(function);
      function.setSymName(name);
      names[old] = symbols.insert(function);
    }
    redirectUses(getOperation(), names);
  }
};
} // namespace
