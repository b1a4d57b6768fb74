// The innermost loop of a product: a block of results held in registers.

#ifndef RNNEXPORT_LIB_CODEGEN_KERNELS_REGISTERTILE_H
#define RNNEXPORT_LIB_CODEGEN_KERNELS_REGISTERTILE_H

#include "../Support.h"
#include "ProductKernels.h"

namespace mlir::rnnexport {

/// With one broadcast per two multiply-adds, loads keep up with arithmetic. On
/// AVX2, two vectors are also one cache line.
constexpr int64_t kVectorsPerPanel = 2;

/// A product, as a kernel sees it.
struct Product {
  const CpuTarget &target;
  Type element;
  ProductOperands operands;
  /// The length of a row, and the number of panels.
  Index depth, panelCount;
};

/// The most panels that a tile of `rows` rows has registers for.
int64_t panelsPerTile(const CpuTarget &target, int64_t rows);

/// The height of the tile that does the most arithmetic per load.
constexpr int64_t kTallestTile = 6;

/// Weights for a tile to fetch into the cache while it computes: `stride`
/// elements for each step of its loop, from `offset` past each of its panels.
struct Prefetch {
  Index offset, stride;
};

/// Computes `rows` rows by `panels` panels of the result.
void buildRegisterTile(ImplicitLocOpBuilder &builder, const Product &product,
                       Index firstRow, int64_t rows, Index firstPanel,
                       int64_t panels, const Prefetch *prefetch = nullptr);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_KERNELS_REGISTERTILE_H
