// The innermost loop of a product: a block of results held in registers.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_PRODUCTS_REGISTERTILE_H
#define RNNEXPORT_LIB_CODEGEN_CPU_PRODUCTS_REGISTERTILE_H

#include "ProductKernels.h"
#include "Support/Index.h"

namespace mlir::rnnexport {

/// Where memory is scarce, a trip of a tile's loop takes this many steps.
constexpr int64_t kStepsPerTrip = 8;

/// A product, as a kernel sees it.
struct Product {
  const PanelFormat &format;
  ProductOperands operands;
  /// The number of steps along a row, and the number of panels.
  Index depth, panelCount;
  /// How many of those steps make a block of a long sum, or zero. Windows count
  /// runs instead.
  int64_t stepsPerBlock;
  /// For windows, a list of where some rows start, and the first of those.
  Value rowOffsets = nullptr, firstListedRow = nullptr;
  /// As in `WindowKind`.
  int64_t shortRun = 0;
};

/// Weights for a tile to fetch into the cache while it computes: `stride`
/// elements for each step of its loop, from `offset` past each of its panels.
struct Prefetch {
  Index offset, stride;
};

/// Computes `rows` rows by `panels` panels of the result.
void buildRegisterTile(ImplicitLocOpBuilder &builder, const Product &product,
                       Index firstRow, int64_t rows, Index firstPanel,
                       int64_t panels, const Prefetch *prefetch = nullptr);

/// Whether every element of every row is zero. Any other row ends the search at
/// once. Rounded rows are zero if their scale is.
Value buildAreRowsZero(ImplicitLocOpBuilder &builder, const Product &product);

/// Computes the whole result, for rows of zeros.
void buildBiasOnly(ImplicitLocOpBuilder &builder, const Product &product);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_PRODUCTS_REGISTERTILE_H
