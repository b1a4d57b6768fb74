#ifndef RNNEXPORT_LIB_CONVERSION_SCFTORNNEXPORT_EQUALSIZES_H
#define RNNEXPORT_LIB_CONVERSION_SCFTORNNEXPORT_EQUALSIZES_H

#include "mlir/IR/Block.h"
#include "llvm/ADT/EquivalenceClasses.h"

namespace mlir::rnnexport {

/// The dynamic sizes that must be equal once a block has run to its end.
class EqualSizes {
public:
  /// A tensor and one of its axes, or an `index` and -1.
  using Size = std::pair<Value, int64_t>;
  static Size sizeIn(Value index);

  explicit EqualSizes(Block &block);

  bool areEqual(Size first, Size second) const {
    return classes.isEquivalent(first, second);
  }
  /// For tensors of one type.
  bool haveSameShape(Value first, Value second) const;

private:
  void learnFrom(Operation *op);
  void equateShapes(Value first, Value second);
  void equateDynamicAxes(Value tensor, ValueRange sizes);

  llvm::EquivalenceClasses<Size> classes;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CONVERSION_SCFTORNNEXPORT_EQUALSIZES_H
