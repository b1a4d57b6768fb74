// The functions that compute `rnncpu.product`.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_PRODUCTS_PRODUCTKERNELS_H
#define RNNEXPORT_LIB_CODEGEN_CPU_PRODUCTS_PRODUCTKERNELS_H

#include "PanelFormat.h"
#include "Support/Index.h"
#include "Windows.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::rnnexport {

/// The fewest vector multiply-adds worth handing to another thread: a few times
/// what a hand-over between cores costs.
constexpr int64_t kLeastWorkPerThread = 7000;

/// How many threads a product can use, at `work` vector multiply-adds per row.
Index buildUsefulThreads(Index rows, int64_t work);

/// From how many rows on that is more than one.
int64_t fewestRowsForThreads(int64_t work);

/// The run-time operands of a product, in the order that its kernel takes them.
struct ProductOperands {
  /// A pointer to the first row, the distance between rows, and their number.
  Value rows, rowStride, rowCount;
  /// Pointers to the packed weights and to the result, and the distance between
  /// the result's rows.
  Value panels, out, outStride;
  /// Whether to visit the panels from last to first. It changes no result.
  Value backward;
  /// For `Dot`, a pointer to one scale per row, and the distance between them.
  Value rowScales, scaleStride;
  /// For windows, a pointer to their table. It stands for `rowStride`.
  Value windows;

  SmallVector<Value> list() const {
    return {rows,      rowStride, rowCount,  panels,      out,
            outStride, backward,  rowScales, scaleStride, windows};
  }
  static ProductOperands from(ValueRange values) {
    return {values[0], values[1], values[2], values[3], values[4],
            values[5], values[6], values[7], values[8], values[9]};
  }
  static SmallVector<Type> types(MLIRContext *context);
};

/// The kernel for panels of this type, which is added to the module on first
/// use. It takes the runtime's context, then the `ProductOperands`. With a null
/// context it uses no threads.
func::FuncOp getProductKernel(ModuleOp module, const PanelFormat &format,
                              ShapedType panels, bool skipsZeros);

/// The same for rows that are windows.
func::FuncOp getWindowKernel(ModuleOp module, const PanelFormat &format,
                             ShapedType panels, WindowKind kind);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_PRODUCTS_PRODUCTKERNELS_H
