#include "CallStructure.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/JSON.h"

namespace mlir::rnnexport {

namespace json = llvm::json;
using llvm::StringRef;

static constexpr llvm::StringLiteral kVerbatim = R"({"verbatim":")";
static constexpr const char *kMalformed = "the call structure is malformed";

/// Python tells 1.0 from 1, and writes NaN and integers of any length. LLVM
/// would keep none of these, so they travel as text.
static std::string protectNumbers(StringRef text) {
  std::string result;
  while (!text.empty()) {
    size_t length = text.find_first_of("\"{}[],: \t\r\n");
    if (text.front() == '"')
      for (length = 1; length < text.size() && text[length++] != '"';)
        length += text[length - 1] == '\\';
    StringRef token = text.take_front(std::max<size_t>(length, 1));
    int64_t unused = 0;
    bool isPlain = length == 0 || token.front() == '"' ||
                   llvm::is_contained({"true", "false", "null"}, token) ||
                   !token.getAsInteger(10, unused);
    result += isPlain ? token.str() : (kVerbatim + token + "\"}").str();
    text = text.drop_front(token.size());
  }
  return result;
}

static std::string restoreNumbers(StringRef text) {
  std::string result;
  while (!text.empty()) {
    auto [before, rest] = text.split(kVerbatim);
    auto [number, after] = rest.split("\"}");
    result += (before + number).str();
    text = after;
  }
  return result;
}

static json::Array *itemsOf(json::Object &node) {
  for (StringRef kind : {"tuple", "list", "namedtuple", "dict", "dataclass"})
    if (json::Array *items = node.getArray(kind))
      return items;
  return nullptr;
}

static void eraseFlagged(json::Array *array, llvm::ArrayRef<bool> flags) {
  if (!array)
    return;
  json::Array kept;
  for (auto [item, flag] : llvm::zip(*array, flags))
    if (!flag)
      kept.push_back(std::move(item));
  *array = std::move(kept);
}

namespace {
enum class Fate : uint8_t { Whole, Shrunk, Gone };

/// Removes some tensors from nodes, and numbers the others afresh.
class Pruner {
public:
  Pruner(const llvm::BitVector &dropped, const char *&fault)
      : dropped(dropped), fault(fault) {
    int64_t next = 0;
    for (size_t position : llvm::seq(dropped.size()))
      positions.push_back(dropped[position] ? -1 : next++);
  }

  Fate prune(json::Value *value);
  /// False if it is dropped.
  bool renumber(json::Value *position);
  size_t keptCount() const { return llvm::count(leaves, false); }

private:
  Fate pruneItems(json::Object &node, json::Array &items);

  const llvm::BitVector &dropped;
  const char *&fault;
  llvm::SmallVector<int64_t> positions;
  /// For each tensor so far, whether it is dropped.
  llvm::SmallVector<bool> leaves;
};
} // namespace

bool Pruner::renumber(json::Value *position) {
  int64_t old = position ? position->getAsInteger().value_or(-1) : -1;
  if (old < 0 || old >= int64_t(positions.size())) {
    fault = kMalformed;
    return true;
  }
  *position = positions[old];
  leaves.push_back(dropped[old]);
  return !dropped[old];
}

Fate Pruner::pruneItems(json::Object &node, json::Array &items) {
  llvm::SmallVector<bool> areGone;
  bool isWhole = true;
  for (json::Value &item : items) {
    Fate fate = prune(&item);
    areGone.push_back(fate == Fate::Gone);
    isWhole &= fate == Fate::Whole;
  }
  if (isWhole)
    return Fate::Whole;
  eraseFlagged(&items, areGone);
  eraseFlagged(node.getArray("keys"), areGone);
  Fate fate = items.empty() ? Fate::Gone : Fate::Shrunk;
  // With fewer fields, it is no longer of the source's class.
  if (node.get("dataclass") && llvm::is_contained(areGone, true)) {
    json::Array fields = std::move(items);
    node.erase("dataclass");
    node.erase("name");
    node["dict"] = std::move(fields);
  }
  return fate;
}

Fate Pruner::prune(json::Value *value) {
  json::Object *node = value ? value->getAsObject() : nullptr;
  if (!node) {
    fault = kMalformed;
    return Fate::Whole;
  }
  for (StringRef kind : {"tensor", "scalar"})
    if (json::Value *position = node->get(kind))
      return renumber(position) ? Fate::Whole : Fate::Gone;
  if (json::Array *items = itemsOf(*node))
    return pruneItems(*node, *items);
  size_t first = leaves.size();
  if (json::Value *inner = node->get("omissible")) {
    Fate fate = prune(inner);
    eraseFlagged(node->getArray("shapes"),
                 llvm::ArrayRef(leaves).drop_front(first));
    return fate;
  }
  if (json::Array *parts = node->getArray("assembled")) {
    for (json::Value &part : *parts)
      prune(&part);
  } else if (node->get("padded")) {
    renumber(node->get("padded"));
    renumber(node->get("rank"));
  }
  if (llvm::is_contained(llvm::ArrayRef(leaves).drop_front(first), true))
    fault = "an output is part of a result whose form depends on the call";
  return Fate::Whole;
}

/// The node that keys and positions lead to, or null.
static json::Value *follow(json::Value *value, const json::Array &path) {
  for (const json::Value &step : path) {
    json::Object *node = value ? value->getAsObject() : nullptr;
    if (node && node->getObject("omissible"))
      node = node->getObject("omissible");
    json::Array *items = node ? itemsOf(*node) : nullptr;
    if (!items)
      return nullptr;
    const json::Array *keys = node->getArray("keys");
    size_t position = keys && !node->get("namedtuple")
                          ? llvm::find(*keys, step) - keys->begin()
                          : step.getAsInteger().value_or(-1);
    value = position < items->size() ? &(*items)[position] : nullptr;
  }
  return value;
}

namespace {
class StructureEditor {
public:
  StructureEditor(const llvm::BitVector &inputs, const llvm::BitVector &outputs)
      : inputs(inputs), outputs(outputs) {}

  void pruneParameters(json::Array &parameters);
  void pruneResult(json::Value *result);
  void pruneUpdates(json::Array &updates);
  void pruneDense(json::Array &positions);

  const char *fault = nullptr;

private:
  const llvm::BitVector &inputs, &outputs;
  /// The old node of each parameter that has lost a tensor.
  llvm::StringMap<json::Value> changed;
};
} // namespace

void StructureEditor::pruneParameters(json::Array &parameters) {
  llvm::SmallVector<bool> areGone;
  Pruner pruner(inputs, fault);
  for (json::Value &value : parameters) {
    json::Object *parameter = value.getAsObject();
    json::Value *node = parameter ? parameter->get("node") : nullptr;
    json::Value old = node ? *node : nullptr;
    Fate fate = pruner.prune(node);
    if (fate != Fate::Whole)
      changed.try_emplace(parameter->getString("name").value_or(""), old);
    areGone.push_back(fate == Fate::Gone);
  }
  eraseFlagged(&parameters, areGone);
}

void StructureEditor::pruneResult(json::Value *result) {
  if (Pruner(outputs, fault).prune(result) == Fate::Gone &&
      !itemsOf(*result->getAsObject()))
    *result = json::Object{{"constant", nullptr}};
}

/// An update is a parameter, a path, the new contents and the keys that stay.
void StructureEditor::pruneUpdates(json::Array &updates) {
  llvm::SmallVector<bool> areGone;
  for (json::Value &value : updates) {
    json::Array *update = value.getAsArray();
    if (!update || update->size() != 4 || !(*update)[1].getAsArray()) {
      fault = kMalformed;
      return;
    }
    Pruner contents(outputs, fault);
    bool fits = contents.prune(&(*update)[2]) == Fate::Whole;
    auto found = changed.find((*update)[0].getAsString().value_or(""));
    areGone.push_back(found != changed.end());
    if (areGone.back()) {
      json::Value parameter = found->second;
      json::Value *target = follow(&parameter, *(*update)[1].getAsArray());
      fits = Pruner(inputs, fault).prune(target) == Fate::Gone &&
             contents.keptCount() == 0;
    }
    if (!fits && !fault)
      fault = "the model changes a list or a dict of its caller's, so all of "
              "that must become state, or none";
  }
  eraseFlagged(&updates, areGone);
}

void StructureEditor::pruneDense(json::Array &positions) {
  llvm::SmallVector<bool> areGone;
  Pruner pruner(inputs, fault);
  for (json::Value &position : positions)
    areGone.push_back(!pruner.renumber(&position));
  eraseFlagged(&positions, areGone);
}

/// `edit` returns a fault, or null.
static llvm::Expected<std::string>
editStructure(StringRef structure,
              llvm::function_ref<const char *(json::Object &)> edit) {
  constexpr int64_t kNewestVersion = 2;
  std::optional<json::Value> parsed =
      llvm::expectedToOptional(json::parse(protectNumbers(structure)));
  json::Object *whole = parsed ? parsed->getAsObject() : nullptr;
  if (!whole || !whole->getArray("parameters"))
    return llvm::createStringError(kMalformed);
  if (whole->getInteger("version") > kNewestVersion)
    return llvm::createStringError("the call structure is too new");
  if (const char *fault = edit(*whole))
    return llvm::createStringError(fault);
  std::string text;
  llvm::raw_string_ostream(text) << *parsed;
  return restoreNumbers(text);
}

llvm::Expected<std::string> dropFromStructure(StringRef structure,
                                              const llvm::BitVector &inputs,
                                              const llvm::BitVector &outputs) {
  return editStructure(structure, [&](json::Object &whole) {
    StructureEditor editor(inputs, outputs);
    editor.pruneParameters(*whole.getArray("parameters"));
    editor.pruneResult(whole.get("result"));
    if (json::Array *updates = whole.getArray("updates"))
      editor.pruneUpdates(*updates);
    if (json::Array *dense = whole.getArray("dense"))
      editor.pruneDense(*dense);
    return editor.fault;
  });
}

llvm::Expected<std::string> dropAllInputs(StringRef structure) {
  return editStructure(structure, [](json::Object &whole) -> const char * {
    whole.getArray("parameters")->clear();
    whole.erase("dense");
    json::Array *updates = whole.getArray("updates");
    return updates && !updates->empty()
               ? "the model changes a list or a dict of its caller's"
               : nullptr;
  });
}

} // namespace mlir::rnnexport
