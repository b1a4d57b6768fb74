#include "rnnexport-c/Dialect.h"

#include "mlir/CAPI/Registration.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

using namespace mlir;
using namespace mlir::rnnexport;

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(RNNExport, rnnexport, RNNExportDialect)

bool mlirAttributeIsARNNExportActivation(MlirAttribute attr) {
  return isa<ActivationAttr>(unwrap(attr));
}

MlirTypeID mlirRNNExportActivationAttrGetTypeID() {
  return wrap(ActivationAttr::getTypeID());
}

MlirAttribute
mlirRNNExportActivationAttrGetChecked(MlirLocation loc, MlirStringRef function,
                                      intptr_t numCoefficients,
                                      const double *coefficients) {
  auto error = [&] { return emitError(unwrap(loc)); };
  std::optional<ActivationKind> kind =
      symbolizeActivationKind(unwrap(function));
  if (!kind) {
    error() << "unknown activation '" << unwrap(function) << "'";
    return {};
  }
  Builder builder(unwrap(loc).getContext());
  builder.getContext()->loadDialect<RNNExportDialect>();
  SmallVector<FloatAttr> values;
  for (intptr_t i = 0; i < numCoefficients; ++i)
    values.push_back(builder.getF64FloatAttr(coefficients[i]));
  return wrap(ActivationAttr::getChecked(error, builder.getContext(), *kind,
                                         ArrayRef(values)));
}

static ActivationAttr activation(MlirAttribute attr) {
  return cast<ActivationAttr>(unwrap(attr));
}

MlirStringRef mlirRNNExportActivationAttrGetFunction(MlirAttribute attr) {
  return wrap(stringifyActivationKind(activation(attr).getKind()));
}

intptr_t mlirRNNExportActivationAttrGetNumCoefficients(MlirAttribute attr) {
  return intptr_t(activation(attr).getCoefficients().size());
}

double mlirRNNExportActivationAttrGetCoefficient(MlirAttribute attr,
                                                 intptr_t pos) {
  return activation(attr).getCoefficients()[pos].getValueAsDouble();
}
