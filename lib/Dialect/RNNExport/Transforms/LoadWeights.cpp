// Fills symbols from a safetensors file: a little-endian 64-bit length, a JSON
// header of that length, then the tensors' bytes.

#include "Symbols.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_LOADWEIGHTS
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
namespace fs = llvm::sys::fs;
namespace json = llvm::json;
namespace path = llvm::sys::path;

namespace {

/// One tensor's entry in the header.
struct Entry {
  std::string dtype;
  std::vector<int64_t> shape;
  std::vector<uint64_t> offsets;
};

class WeightsFile {
public:
  explicit WeightsFile(StringRef name) : name(name) {}

  LogicalResult openIn(Location loc, StringRef folder);
  LogicalResult open(Location loc, StringRef file);
  LogicalResult checkSavedWith(ModuleOp program);
  LogicalResult fill(TensorSymbolOpInterface symbol);

private:
  InFlightDiagnostic complain(Location loc) {
    return emitError(loc) << "weights file '" << name << "' ";
  }

  StringRef name;
  std::unique_ptr<llvm::MemoryBuffer> buffer;
  json::Object header;
  StringRef data;
};

} // namespace

/// The JSON parser recurses, so depth is bounded before it runs.
static bool isShallow(StringRef text) {
  constexpr int kMaxDepth = 16;
  int depth = 0;
  bool inString = false;
  for (size_t at = 0; at < text.size() && depth <= kMaxDepth; ++at) {
    char next = text[at];
    if (next == '"')
      inString = !inString;
    else if (inString)
      at += next == '\\' ? 1 : 0;
    else if (next == '[' || next == '{')
      ++depth;
    else if (next == ']' || next == '}')
      --depth;
  }
  return depth <= kMaxDepth;
}

static bool liesWithin(StringRef file, StringRef folder) {
  return file.consume_front(folder) &&
         (folder.ends_with("/") || file.starts_with("/"));
}

LogicalResult WeightsFile::openIn(Location loc, StringRef folder) {
  if (path::is_absolute(name) ||
      std::find(path::begin(name), path::end(name), "..") != path::end(name))
    return complain(loc) << "must lie within the program's folder";
  SmallString<128> root;
  SmallString<128> file;
  std::error_code error = fs::real_path(folder.empty() ? "." : folder, root);
  if (!error)
    error = fs::real_path(root + "/" + name, file);
  if (error)
    return complain(loc) << "cannot be read: " << error.message();
  if (!liesWithin(file, root))
    return complain(loc) << "must lie within the program's folder";
  if (!fs::is_regular_file(file))
    return complain(loc) << "is not a regular file";
  return open(loc, file);
}

LogicalResult WeightsFile::open(Location loc, StringRef file) {
  auto opened = llvm::MemoryBuffer::getFile(file, /*IsText=*/false,
                                            /*RequiresNullTerminator=*/false);
  if (!opened)
    return complain(loc) << "cannot be read: " << opened.getError().message();
  buffer = std::move(*opened);

  StringRef bytes = buffer->getBuffer();
  constexpr size_t kPrefix = sizeof(uint64_t);
  if (bytes.size() < kPrefix ||
      llvm::support::endian::read64le(bytes.data()) > bytes.size() - kPrefix)
    return complain(loc) << "is damaged: its header is cut short";
  StringRef text =
      bytes.substr(kPrefix, llvm::support::endian::read64le(bytes.data()));
  data = bytes.drop_front(kPrefix + text.size());
  std::optional<json::Value> parsed =
      isShallow(text) ? llvm::expectedToOptional(json::parse(text))
                      : std::nullopt;
  if (!parsed || !parsed->getAsObject())
    return complain(loc) << "is damaged: its header is not a table of tensors";
  header = std::move(*parsed->getAsObject());
  return success();
}

LogicalResult WeightsFile::checkSavedWith(ModuleOp program) {
  std::optional<StringRef> expected, found;
  if (auto id = program->getAttrOfType<StringAttr>(attr::kWeightsId))
    expected = id.getValue();
  if (const json::Object *metadata = header.getObject("__metadata__"))
    found = metadata->getString(attr::kWeightsId);
  if (found == expected)
    return success();
  return complain(program.getLoc())
         << "was not saved with this program: the two differ in "
         << attr::kWeightsId
         << ". Restore the file that was, or import the model again";
}

static std::optional<Entry> parseEntry(const json::Value &value,
                                       uint64_t dataSize) {
  Entry entry;
  json::Path::Root root;
  json::ObjectMapper fields(value, root);
  if (!fields || !fields.map("dtype", entry.dtype) ||
      !fields.map("shape", entry.shape) ||
      !fields.map("data_offsets", entry.offsets) || entry.offsets.size() != 2 ||
      entry.offsets[0] > entry.offsets[1] || entry.offsets[1] > dataSize ||
      llvm::any_of(entry.shape, [](int64_t size) { return size < 0; }))
    return std::nullopt;
  return entry;
}

/// What safetensors calls a symbol's element type.
static std::string getFileDType(TensorSymbolOpInterface symbol) {
  Type element = symbol.getTensorType().getElementType();
  if (element.isInteger(1))
    return "BOOL";
  if (element.isInteger())
    return (symbol.getDtypeAttr() ? "U" : "I") +
           std::to_string(element.getIntOrFloatBitWidth());
  std::string name;
  llvm::raw_string_ostream(name) << element;
  return StringRef(name).upper();
}

LogicalResult WeightsFile::fill(TensorSymbolOpInterface symbol) {
  Location loc = symbol.getLoc();
  StringAttr key = symbol.getSymNameAttr();
  const json::Value *value =
      json::isUTF8(key.getValue()) ? header.get(key.getValue()) : nullptr;
  if (!value)
    return complain(loc) << "has no tensor " << key;
  std::optional<Entry> entry = parseEntry(*value, data.size());
  if (!entry)
    return complain(loc) << "is damaged: the entry of " << key
                         << " is malformed or points outside the file";

  if (entry->dtype != getFileDType(symbol))
    return complain(loc) << "holds " << key << " as " << entry->dtype
                         << ", expected " << getFileDType(symbol);
  RankedTensorType declared = symbol.getTensorType();
  RankedTensorType stored = declared.clone(entry->shape);
  if (!fits(stored, declared))
    return complain(loc) << "holds " << key << " as a " << stored
                         << ", expected " << declared;
  StringRef bytes = data.slice(entry->offsets[0], entry->offsets[1]);
  DenseElementsAttr elements =
      elementsFromBytes(stored, ArrayRef(bytes.data(), bytes.size()));
  if (!elements)
    return complain(loc) << "is damaged: " << bytes.size() << " bytes of "
                         << key << " do not make a " << stored;
  symbol.setValueAttr(elements);
  return success();
}

static LogicalResult loadWeights(ModuleOp module, StringRef folder,
                                 StringRef replacement) {
  auto name = module->getAttrOfType<StringAttr>(attr::kWeights);
  if (!name)
    return success();
  auto source = module.getLoc()->findInstanceOf<FileLineColLoc>();
  if (folder.empty() && source)
    folder = path::parent_path(source.getFilename());

  SmallVector<TensorSymbolOpInterface> empty(llvm::make_filter_range(
      module.getOps<TensorSymbolOpInterface>(),
      [](TensorSymbolOpInterface symbol) { return !symbol.getValueAttr(); }));
  WeightsFile file(name);
  if (!empty.empty() &&
      (failed(replacement.empty() ? file.openIn(module.getLoc(), folder)
                                  : file.open(module.getLoc(), replacement)) ||
       failed(file.checkSavedWith(module))))
    return failure();
  for (TensorSymbolOpInterface symbol : empty)
    if (failed(file.fill(symbol)))
      return failure();
  module->removeAttr(attr::kWeights);
  module->removeAttr(attr::kWeightsId);
  return success();
}

namespace {
struct LoadWeightsPass : rnnexport::impl::LoadWeightsBase<LoadWeightsPass> {
  using LoadWeightsBase::LoadWeightsBase;

  void runOnOperation() override {
    if (failed(loadWeights(getOperation(), folder, file)))
      signalPassFailure();
  }
};
} // namespace
