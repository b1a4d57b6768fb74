// What a register tile computes, for each encoding of the weights.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_PRODUCTS_TILEARITHMETIC_H
#define RNNEXPORT_LIB_CODEGEN_CPU_PRODUCTS_TILEARITHMETIC_H

#include "PanelFormat.h"

#include "mlir/IR/Builders.h"

namespace mlir::rnnexport {

class TileArithmetic {
public:
  /// Loads one vector of a field of the panel's header.
  using Header = function_ref<Value(PanelFormat::Field)>;

  TileArithmetic(ImplicitLocOpBuilder &builder, const PanelFormat &format)
      : builder(builder), format(format) {}

  /// What one step reads from a row: a real number, or 32 bits of integers for
  /// each pass.
  Type rowUnit() const;

  Value start(Header header);
  Value spread(Value rowUnit);
  /// `vector` counts within a line. If that is interleaved, `storedWeights` is
  /// the whole of it.
  Value widen(Value storedWeights, int64_t vector, int64_t pass, Header header);
  Value accumulate(Value sum, Value spreadRow, Value weights);
  /// Adds the products of two vectors of bytes to a scalar.
  Value accumulateAcross(Value sum, Value row, Value weights);
  /// One lane for each column, from two passes that have two.
  Value joinPasses(Value first, Value second);
  /// For a dot, `rowScale` is an entry of `row_scales`. Otherwise it is null.
  Value finish(Value sum, Header header, Value rowScale);

private:
  VectorType vectorOf(Type element) const;
  VectorType splitLanes(unsigned bits) const;
  Value intrinsic(const Twine &name, Type result, ValueRange operands);
  Value words(uint32_t each);
  Value widenFloat16(Value halves);
  Value widenBFloat16(Value line, int64_t vector);
  Value weightSums(Header header, uint32_t shift);
  Value dot(Value sum, Value row, Value weights);
  Value dotInScalars(Value sum, Value row, Value weights);
  Value laneByLane(ValueRange vectors, function_ref<Value(ValueRange)> compute);
  Value multiplyAdd(Value a, Value b, Value c);

  ImplicitLocOpBuilder &builder;
  const PanelFormat &format;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_PRODUCTS_TILEARITHMETIC_H
