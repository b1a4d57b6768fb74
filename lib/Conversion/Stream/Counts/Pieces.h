// The tables behind a `Count`.

#ifndef RNNEXPORT_LIB_CONVERSION_STREAM_COUNTS_PIECES_H
#define RNNEXPORT_LIB_CONVERSION_STREAM_COUNTS_PIECES_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/SmallVector.h"

#include <optional>

namespace mlir::rnnexport::stream {

/// From `start` on, the values, then the same plus `gain`, and so on.
struct Piece {
  int64_t start;
  SmallVector<int64_t, 1> values;
  int64_t gain;

  int64_t period() const { return static_cast<int64_t>(values.size()); }
  /// Also before its start.
  int64_t at(int64_t number) const;
  /// The same numbers, written from `from` on with `count` values.
  Piece resampled(int64_t from, int64_t count) const;
};

/// In order, the first from 0. Each ends where the next starts. An empty table
/// stands for a function that would be too large, or too long to write down.
using Table = SmallVector<Piece, 1>;

int64_t endOf(const Table &table, size_t piece);

/// With as few pieces and values as will do, the later pieces starting early.
Table normalized(const Table &table);

Table addTables(const Table &a, const Table &b);
Table multiplyTables(const Table &a, const Table &b);
Table divideTable(const Table &table, int64_t divisor);
/// 1 where it is not negative, and otherwise 0.
Table signsOf(const Table &table);

} // namespace mlir::rnnexport::stream

#endif // RNNEXPORT_LIB_CONVERSION_STREAM_COUNTS_PIECES_H
