// The C API of the rnnexport dialect. Ops are built with MLIR's own C API.

#ifndef RNNEXPORT_C_DIALECT_H
#define RNNEXPORT_C_DIALECT_H

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(RNNExport, rnnexport);

MLIR_CAPI_EXPORTED bool mlirAttributeIsARNNExportActivation(MlirAttribute attr);

MLIR_CAPI_EXPORTED MlirTypeID mlirRNNExportActivationAttrGetTypeID(void);

/// Makes `#rnnexport.activation<function, coefficients...>`. For an unknown
/// function, or the wrong number of coefficients, it reports a diagnostic at
/// `loc` and returns null.
MLIR_CAPI_EXPORTED MlirAttribute mlirRNNExportActivationAttrGetChecked(
    MlirLocation loc, MlirStringRef function, intptr_t numCoefficients,
    const double *coefficients);

/// The function's name, such as "tanh". The string is never freed.
MLIR_CAPI_EXPORTED MlirStringRef
mlirRNNExportActivationAttrGetFunction(MlirAttribute attr);

MLIR_CAPI_EXPORTED intptr_t
mlirRNNExportActivationAttrGetNumCoefficients(MlirAttribute attr);

MLIR_CAPI_EXPORTED double
mlirRNNExportActivationAttrGetCoefficient(MlirAttribute attr, intptr_t pos);

#ifdef __cplusplus
}
#endif

#endif // RNNEXPORT_C_DIALECT_H
