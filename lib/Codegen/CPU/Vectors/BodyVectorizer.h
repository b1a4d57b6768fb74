// Runs the body of a linalg op on several consecutive positions of one loop.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_BODYVECTORIZER_H
#define RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_BODYVECTORIZER_H

#include "Support/Index.h"

#include "mlir/IR/Block.h"

namespace mlir::rnnexport {

/// A buffer as one run of elements, with the arithmetic to address it.
struct FlatBuffer {
  static FlatBuffer of(ImplicitLocOpBuilder &builder, Value buffer);

  Value elements;
  Index offset;
  SmallVector<Index> strides;
};

/// A value in each of the lanes.
struct Lanes {
  enum class Kind : uint8_t {
    /// The same in all. `value` is that scalar.
    Uniform,
    /// `step` more in each than in the last. `value` is the first.
    Counting,
    /// `value` is a vector.
    Varying
  };

  Value value;
  Kind kind = Kind::Uniform;
  /// An i64, or null for 1.
  Value step = nullptr;
};

/// Whether elements this far apart are read as whole vectors, and then picked.
inline bool isShuffledStride(int64_t stride) {
  return stride >= 2 && stride <= 4;
}

class BodyVectorizer {
public:
  BodyVectorizer(ImplicitLocOpBuilder &builder, int64_t width)
      : builder(builder), width(width) {}

  static bool canVectorize(Operation &op);
  static bool canVectorize(Block &body);

  /// Reads or writes the elements at `offset`, `offset + stride`, and so on.
  Lanes load(Value elements, Index offset, Index stride);
  void store(Value value, Value elements, Index offset, Index stride);
  /// Writes a lane of each of two to four vectors in turn, from `offset` on.
  void storeInterleaved(ValueRange vectors, Value elements, Index offset);

  /// Returns what the body yields. `positions` gives each loop's position.
  SmallVector<Value> run(Block &body, ArrayRef<Lanes> arguments,
                         ArrayRef<Lanes> positions);

  /// A vector of `width` elements, or a scalar if that is 1.
  Value expand(Lanes lanes);

private:
  /// Where the lanes of an access lie, but for the indices that vary freely.
  struct Place {
    Value elements;
    Index offset, stride;
    SmallVector<std::pair<Value, Index>> scattered;
  };

  Lanes lookup(Value value) const;
  Value loadSpaced(Value elements, Index offset, int64_t stride);
  Place locate(Value buffer, ValueRange indices);
  Index offsetOfLane(const Place &place, int64_t lane);
  /// The run-time test for a stride of 1, or null if none is called for.
  Value buildIsDense(const Place &place);
  Value gatherEvenly(const Place &place);
  Lanes gather(Operation *load);
  void scatter(Operation *store);
  Lanes loadEither(Value isDense, Value elements, Index offset,
                   function_ref<Value()> otherwise);
  Value castTo(Type type, Value integer);
  Lanes widen(Operation *op);
  Value assemble(Type element, function_ref<Value(int64_t)> lane);

  ImplicitLocOpBuilder &builder;
  int64_t width;
  DenseMap<Value, Lanes> known;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_BODYVECTORIZER_H
