#include "Header.h"

#include "Target/Objects/ObjectLayout.h"
#include "rnnexport/Runtime/Embedded.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Regex.h"

namespace mlir::rnnexport {

namespace json = llvm::json;
using llvm::StringRef;

/// Drops whatever could end a comment, or form a trigraph or a line splice.
static std::string inert(std::optional<StringRef> text) {
  std::string safe = text.value_or("").str();
  for (char &letter : safe)
    if (!llvm::isAlnum(letter) && !StringRef(" _.,:+-[]()'").contains(letter))
      letter = '_';
  return safe;
}

static void printSize(llvm::raw_ostream &out, const json::Value &size) {
  if (std::optional<int64_t> fixed = size.getAsInteger())
    out << *fixed;
  else
    out << (size.getAsNull() ? "?" : inert(size.getAsString()));
}

static bool printTensors(llvm::raw_ostream &out, StringRef title,
                         const json::Array *tensors) {
  if (!tensors)
    return false;
  out << " *\n * " << title << (tensors->empty() ? ": none\n" : ":\n");
  for (auto [index, entry] : llvm::enumerate(*tensors)) {
    const json::Object *tensor = entry.getAsObject();
    if (!tensor || !tensor->getArray("shape"))
      return false;
    out << " *   " << index << "  " << inert(tensor->getString("name")) << ": "
        << inert(tensor->getString("dtype")) << " [";
    llvm::interleaveComma(
        *tensor->getArray("shape"), out,
        [&](const json::Value &size) { printSize(out, size); });
    out << (tensor->get("mutated") ? "], updated in place\n" : "]\n");
  }
  return true;
}

static std::string replaceAll(StringRef text, StringRef from, StringRef to) {
  llvm::SmallVector<StringRef> pieces;
  text.split(pieces, from);
  return llvm::join(pieces, to);
}

/// The interface, with or without the part that is only for CUDA.
static std::string interfaceFor(StringRef target) {
  auto [before, rest] =
      StringRef(embedded::cInterface).split("/* BEGINCUDA */\n");
  auto [cuda, after] = rest.split("/* ENDCUDA */\n");
  return (before + (target.starts_with("cuda") ? cuda : "") + after).str();
}

llvm::Expected<std::string> renderHeader(StringRef name, StringRef signature) {
  llvm::Expected<json::Value> parsed = json::parse(signature);
  if (!parsed)
    return parsed.takeError();
  const json::Object *whole = parsed->getAsObject();
  std::string tensors;
  llvm::raw_string_ostream out(tensors);
  out << "/* The tensors, in the order of the arrays that the functions take. "
         "A "
         "size that\n * is not a number can change from call to call.\n";
  if (!whole || !printTensors(out, "Inputs", whole->getArray("inputs")) ||
      !printTensors(out, "Outputs", whole->getArray("outputs")) ||
      !printTensors(out, "State", whole->getArray("state")))
    return llvm::createStringError("the model's signature is malformed");
  out << " *\n * The code is for " << inert(whole->getString("target"))
      << ". */\nenum {\n  " << name
      << "_input_count = " << whole->getArray("inputs")->size() << ",\n  "
      << name << "_output_count = " << whole->getArray("outputs")->size()
      << ",\n  " << name
      << "_state_count = " << whole->getArray("state")->size() << "\n};";
  if (const json::Object *memory = whole->getObject("memory"))
    out << "\n\n/* All the memory that a stream takes, which it does when it "
           "is "
           "made: this\n * many bytes, and this many more for each thread of "
           "its limit. */\n#define "
        << name << "_memory_bytes " << memory->getInteger("bytes").value_or(0)
        << "\n#define " << name << "_memory_bytes_per_thread "
        << memory->getInteger("bytes_per_thread").value_or(0);
  std::string interface = interfaceFor(whole->getString("target").value_or(""));
  return replaceAll(replaceAll(interface, kNamePlaceholder, name),
                    "/* MODELTENSORS */", tensors);
}

/// python/rnnexport/_files.py does the same where there is no compiler.
bool isRenderedHeader(StringRef text) {
  text.consume_front("\xef\xbb\xbf");
  StringRef lastLine = text.rtrim().rsplit('\n').second;
  return text.starts_with(
             "/* The C interface of a model compiled by rnnexport. */") &&
         llvm::Regex(R"(^#endif /\* RNNEXPORT_HEADER_[A-Za-z0-9_]+ \*/$)")
             .match(lastLine);
}

} // namespace mlir::rnnexport
