#include "Interface.h"

#include "Target/Objects/Identifiers.h"
#include "rnnexport/Runtime/ModelDescriptor.h"
#include "llvm/Support/JSON.h"

namespace mlir::rnnexport::bindings {

namespace json = llvm::json;
using model_runtime::abi::kElementTypes;

std::string Tensor::describe() const {
  std::string text;
  llvm::raw_string_ostream out(text);
  out << kElementTypes[dtype].name << " [";
  llvm::interleaveComma(shape, out, [&](std::optional<int64_t> size) {
    out << (size ? std::to_string(*size) : "?");
  });
  out << (isMutated ? "], updated in place" : "]");
  return text;
}

static bool readTensors(const json::Array *entries,
                        std::vector<Tensor> &tensors) {
  if (!entries)
    return false;
  for (const json::Value &value : *entries) {
    const json::Object *entry = value.getAsObject();
    if (!entry || !entry->getArray("shape"))
      return false;
    const auto *type = llvm::find_if(kElementTypes, [&](const auto &each) {
      return entry->getString("dtype") == each.name;
    });
    if (type == kElementTypes || type == std::end(kElementTypes))
      return false;
    Tensor &tensor = tensors.emplace_back();
    tensor.name = entry->getString("name").value_or("");
    tensor.dtype = int32_t(type - kElementTypes);
    tensor.isMutated = entry->get("mutated") != nullptr;
    for (const json::Value &size : *entry->getArray("shape"))
      tensor.shape.push_back(size.getAsInteger());
  }
  return true;
}

static bool readSymbol(const json::Object *owner, std::string &symbol) {
  symbol = owner ? owner->getString("symbol").value_or("") : "";
  return !symbol.empty() && symbol == joinWords(symbol);
}

static bool readCall(const json::Object &entry, Call &call) {
  const json::Object *stream = entry.getObject("stream");
  return readTensors(entry.getArray("inputs"), call.inputs) &&
         readTensors(entry.getArray("outputs"), call.outputs) &&
         (!stream || readSymbol(stream->getObject("flush"), call.flushSymbol));
}

static bool readCalls(const json::Object &whole, std::vector<Call> &calls) {
  const json::Array *methods = whole.getArray("methods");
  if (!methods)
    return readCall(whole, calls.emplace_back());
  for (const json::Value &value : *methods) {
    const json::Object *method = value.getAsObject();
    Call &call = calls.emplace_back();
    if (!readSymbol(method, call.symbol) || !readCall(*method, call))
      return false;
    call.name = method->getString("name").value_or("");
  }
  return !calls.empty();
}

llvm::Expected<Interface> Interface::parse(llvm::StringRef signature) {
  llvm::Expected<json::Value> parsed = json::parse(signature);
  if (!parsed)
    return parsed.takeError();
  const json::Object *whole = parsed->getAsObject();
  Interface interface;
  if (!whole || !readCalls(*whole, interface.calls) ||
      !readTensors(whole->getArray("state"), interface.state))
    return llvm::createStringError("the model's signature is malformed");
  return interface;
}

} // namespace mlir::rnnexport::bindings
