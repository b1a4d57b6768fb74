// What `--rnnexport-stream` tells the callers of an entry that takes chunks.

#ifndef RNNEXPORT_INCLUDE_RNNEXPORT_DIALECT_RNNEXPORT_IR_STREAMATTRIBUTES_H
#define RNNEXPORT_INCLUDE_RNNEXPORT_DIALECT_RNNEXPORT_IR_STREAMATTRIBUTES_H

#include "mlir/IR/BuiltinAttributes.h"

#include <optional>

namespace mlir::rnnexport {

/// The value of `rnnexport.stream`. Steps are those of the streamed axis.
struct StreamInfo {
  /// Nothing if the attribute is null or malformed.
  static std::optional<StreamInfo> read(Attribute attribute);
  DictionaryAttr toAttribute(MLIRContext *context) const;

  /// The label of the streamed axis.
  StringAttr axis;
  /// The entry that ends a recording. It has the same results, and no inputs.
  FlatSymbolRefAttr flush;
  /// A `tensor<i64>` buffer: how many steps of this recording have been taken.
  FlatSymbolRefAttr position;
  /// The most steps that an output waits for.
  int64_t lookahead = 0;
  /// After how many steps the pattern of all rates repeats.
  int64_t frame = 1;
  /// An entry that does the same, faster, and has no dynamic time axis. It may
  /// be called instead if each input holds one frame, and the position is a
  /// multiple of `frame` and at least `settled`. It may be null.
  FlatSymbolRefAttr oneFrame;
  int64_t settled = 0;
};

/// The value of `rnnexport.time`.
struct TimeInfo {
  static std::optional<TimeInfo> read(Attribute attribute);
  DictionaryAttr toAttribute(MLIRContext *context) const;

  int64_t axis = 0;
  /// How many steps the tensor has for each frame, or -1 if data decide that.
  int64_t steps = 0;
  /// Of a result: a call with n frames, rounded up, gives at most `n * steps +
  /// spare` steps, and `flush` at most `spare`. Of an input: a call with this
  /// many more steps needs at least as much memory, at any position, as the
  /// call without them or `flush` does at any other. It is whole frames.
  int64_t spare = 0;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_INCLUDE_RNNEXPORT_DIALECT_RNNEXPORT_IR_STREAMATTRIBUTES_H
