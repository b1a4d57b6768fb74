#include "JavaScript.h"

#include "Interface.h"
#include "Target/Objects/Identifiers.h"
#include "rnnexport/Runtime/Embedded.h"
#include "rnnexport/Runtime/ModelDescriptor.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::rnnexport {

using llvm::StringRef;

constexpr StringRef kFirstLine =
    "// The JavaScript interface of a model compiled by rnnexport.";
constexpr StringRef kLastLine = "// End of what rnnexport wrote.";

/// 32-bit FNV-1a, as model.js computes it.
static uint32_t fingerprintOf(StringRef signature) {
  uint32_t hash = 0x811c9dc5;
  for (uint8_t byte : signature.bytes())
    hash = (hash ^ byte) * 0x1000193;
  return hash;
}

llvm::Expected<std::string> renderJavaScript(StringRef name,
                                             StringRef signature) {
  if (llvm::Error error = bindings::Interface::parse(signature).takeError())
    return error;
  auto [before, after] =
      StringRef(embedded::javaScript).split("MODELFINGERPRINT");
  std::string code =
      (before + llvm::Twine(fingerprintOf(signature)) + after).str();
  std::string text;
  llvm::raw_string_ostream out(text);
  out << kFirstLine << "\n// The model is " << joinWords(name)
      << ", and the .d.ts file beside this one documents it.\n";
  // A page downloads this with every model.
  for (StringRef line : llvm::split(code, '\n'))
    if (line = line.trim(); !line.empty() && !line.starts_with("//"))
      out << line << "\n";
  out << kLastLine << "\n";
  return text;
}

/// A string literal in plain ASCII.
static std::string quoted(StringRef text) {
  llvm::SmallVector<llvm::UTF16> units;
  llvm::convertUTF8ToUTF16String(text, units);
  std::string literal;
  llvm::raw_string_ostream out(literal);
  out << '"';
  for (llvm::UTF16 unit : units) {
    if (unit >= ' ' && unit <= '~' && unit != '"' && unit != '\\')
      out << char(unit);
    else
      out << "\\u" << llvm::format_hex_no_prefix(unit, 4);
  }
  out << '"';
  return literal;
}

static void printRecord(llvm::raw_ostream &out, const llvm::Twine &type,
                        llvm::ArrayRef<bindings::Tensor> tensors) {
  // By rnnexport_dtype.
  static constexpr StringRef kArrays[] = {
      "",        "Uint8",   "Int8",    "Int16",     "Int32",  "BigInt64",
      "Uint8",   "Uint16",  "Uint32",  "BigUint64", "Uint16", "Uint16",
      "Float32", "Float64", "Float32", "Float64"};
  static_assert(std::size(kArrays) ==
                std::size(model_runtime::abi::kElementTypes));
  out << "export type " << type << " = {\n";
  llvm::StringSet<> taken;
  for (const bindings::Tensor &tensor : tensors) {
    std::string key = tensor.name;
    while (!taken.insert(key).second)
      key += '_';
    out << llvm::formatv("  /** {0} */\n  {1}: Tensor<{2}Array>;\n",
                         tensor.describe(), quoted(key), kArrays[tensor.dtype]);
  }
  out << "};\n\n";
}

llvm::Expected<std::string> renderTypeScript(StringRef name,
                                             StringRef signature) {
  auto interface = bindings::Interface::parse(signature);
  if (!interface)
    return interface.takeError();
  auto [before, after] =
      StringRef(embedded::typeScript).split("// MODELTYPES\n");
  std::string text, methods;
  llvm::raw_string_ostream out(text);
  out << before << "// The tensors and methods of " << joinWords(name)
      << ".\n\n";
  for (auto [index, call] : llvm::enumerate(interface->calls)) {
    std::string suffix = index == 0 ? "" : "_" + call.symbol;
    printRecord(out, "Inputs" + suffix, call.inputs);
    printRecord(out, "Outputs" + suffix, call.outputs);
    methods += llvm::formatv(
        "  readonly {0}: {1}Method<Inputs{2}, Outputs{2}>;\n",
        quoted(call.name), call.flushSymbol.empty() ? "" : "Chunked", suffix);
  }
  printRecord(out, "State", interface->state);
  out << "export type Methods = {\n"
      << methods << "};\n\ntype FirstMethod = Methods["
      << quoted(interface->calls.front().name) << "];\n\n"
      << after;
  return text;
}

bool isRenderedBinding(StringRef text) {
  text.consume_front("\xef\xbb\xbf");
  return text.starts_with(kFirstLine) &&
         text.rtrim().rsplit('\n').second == kLastLine;
}

} // namespace mlir::rnnexport
