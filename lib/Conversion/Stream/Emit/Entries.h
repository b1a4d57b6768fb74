// Replaces an entry by those of its stream.

#ifndef RNNEXPORT_LIB_CONVERSION_STREAM_EMIT_ENTRIES_H
#define RNNEXPORT_LIB_CONVERSION_STREAM_EMIT_ENTRIES_H

#include "Conversion/Stream/Plan/Plan.h"

#include "mlir/IR/SymbolTable.h"

namespace mlir::rnnexport::stream {

struct EntryOptions {
  StringAttr axis;
  /// The method that ends a recording, and the start of each buffer's name.
  std::string flush, prefix;
  bool addsOneFrame;
};

/// If some history would have no bound, this adds obstacles to the plan
/// instead.
void buildEntries(Plan &plan, SymbolTable &symbols,
                  const EntryOptions &options);

} // namespace mlir::rnnexport::stream

#endif // RNNEXPORT_LIB_CONVERSION_STREAM_EMIT_ENTRIES_H
