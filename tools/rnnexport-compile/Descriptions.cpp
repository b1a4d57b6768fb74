#include "Descriptions.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace mlir::rnnexport {

namespace json = llvm::json;

llvm::Error printTarget(llvm::StringRef name, llvm::raw_ostream &out) {
  llvm::Expected<TargetDescription> target = describeTarget(name);
  if (target)
    out << json::Value(json::Object{{"is_linux", target->isLinux},
                                    {"suffixes", target->suffixes}})
        << "\n";
  return target.takeError();
}

std::string summaryAsJson(const ObjectDescription &model) {
  std::string text;
  llvm::raw_string_ostream out(text);
  json::OStream writer(out);
  writer.objectBegin();
  writer.attributeBegin("signature");
  writer.rawValue(model.signature);
  writer.attributeEnd();
  if (const std::optional<Footprint> &sizes = model.footprint)
    writer.attribute(
        "footprint",
        json::Object{{"code_bytes", sizes->codeBytes},
                     {"constant_bytes", sizes->constantBytes},
                     {"stream_bytes", sizes->streamBytes},
                     {"variable_bytes", sizes->variableBytes},
                     {"needs_working_memory", sizes->needsWorkingMemory},
                     {"stack_bytes", sizes->stackBytes}});
  writer.objectEnd();
  return text;
}

void printFootprint(const Footprint &footprint, llvm::raw_ostream &out) {
  out << llvm::formatv(
      "flash: {0:N} bytes ({1:N} of code, {2:N} of weights and constants)\n",
      footprint.codeBytes + footprint.constantBytes, footprint.codeBytes,
      footprint.constantBytes);
  out << llvm::formatv("RAM: {0:N} bytes for a stream", footprint.streamBytes);
  if (footprint.needsWorkingMemory)
    out << ", plus working memory that depends on the calls' sizes";
  if (footprint.variableBytes != 0)
    out << llvm::formatv(", {0:N} of variables", footprint.variableBytes);
  if (footprint.stackBytes)
    out << llvm::formatv(", and at most {0:N} of stack", *footprint.stackBytes);
  out << "\n";
}

} // namespace mlir::rnnexport
