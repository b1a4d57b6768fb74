// The functions that compute `rnncpu.product`.

#ifndef RNNEXPORT_LIB_CODEGEN_KERNELS_PRODUCTKERNELS_H
#define RNNEXPORT_LIB_CODEGEN_KERNELS_PRODUCTKERNELS_H

#include "PanelFormat.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::rnnexport {

/// The run-time operands of a product, in the order that its kernel takes them.
struct ProductOperands {
  /// A pointer to the first row, the distance between rows, and their number.
  Value rows, rowStride, rowCount;
  /// Pointers to the packed weights, and to the dense result.
  Value panels, out;
  /// Whether to visit the panels from last to first. It changes no result.
  Value backward;
  /// For `Dot`, a pointer to one scale per row. Otherwise null.
  Value rowScales;

  SmallVector<Value> list() const {
    return {rows, rowStride, rowCount, panels, out, backward, rowScales};
  }
  static ProductOperands from(ValueRange values) {
    return {values[0], values[1], values[2], values[3],
            values[4], values[5], values[6]};
  }
  static SmallVector<Type> types(MLIRContext *context);
};

/// The kernel for panels of this type, which is added to the module on first
/// use. It takes the runtime's context, then the `ProductOperands`.
func::FuncOp getProductKernel(ModuleOp module, const PanelFormat &format,
                              ShapedType panels, bool skipsZeros);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_KERNELS_PRODUCTKERNELS_H
