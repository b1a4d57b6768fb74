#include "Calls.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::rnnexport {

FailureOr<std::vector<Call>> readCalls(StringRef text, StringAttr file) {
  std::vector<Call> calls;
  unsigned number = 0;
  for (StringRef line : llvm::split(text, '\n')) {
    Location place = FileLineColLoc::get(file, ++number, 1);
    line = line.trim();
    if (line.consume_front("// CALL:")) {
      auto entry = dyn_cast_or_null<FlatSymbolRefAttr>(
          parseAttribute(line.ltrim(), file.getContext()));
      if (!entry)
        return emitError(place, "expected an entry, such as @forward");
      calls.push_back({place, entry.getValue().str(), {}});
    } else if (line.consume_front("// WITH:")) {
      auto input = dyn_cast_or_null<DenseElementsAttr>(
          parseAttribute(line.ltrim(), file.getContext()));
      if (!input || calls.empty())
        return emitError(place, "expected a dense tensor, after a CALL");
      calls.back().inputs.push_back(input);
    }
  }
  if (calls.empty())
    return emitError(FileLineColLoc::get(file, 1, 1),
                     "no line says '// CALL: @entry'");
  return calls;
}

} // namespace mlir::rnnexport
