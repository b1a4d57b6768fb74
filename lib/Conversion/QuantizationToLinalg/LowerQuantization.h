// The patterns behind `rnnexport-lower-quantization`.

#ifndef RNNEXPORT_LIB_CONVERSION_QUANTIZATIONTOLINALG_LOWERQUANTIZATION_H
#define RNNEXPORT_LIB_CONVERSION_QUANTIZATIONTOLINALG_LOWERQUANTIZATION_H

#include "mlir/IR/PatternMatch.h"

namespace mlir::rnnexport {

void populateQuantizationLowerings(RewritePatternSet &patterns);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CONVERSION_QUANTIZATIONTOLINALG_LOWERQUANTIZATION_H
