// Registration, the activation attribute, and the generated definitions.

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Transforms/InliningUtils.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::rnnexport;

#include "rnnexport/Dialect/RNNExport/IR/Dialect.cpp.inc"
#include "rnnexport/Dialect/RNNExport/IR/Enums.cpp.inc"
#include "rnnexport/Dialect/RNNExport/IR/Interfaces.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "rnnexport/Dialect/RNNExport/IR/Attributes.cpp.inc"

#define GET_OP_CLASSES
#include "rnnexport/Dialect/RNNExport/IR/Ops.cpp.inc"

namespace {
struct Inlining : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  /// A write-back names an argument of its own function.
  bool isLegalToInline(Operation *op, Region *, bool,
                       IRMapping &) const override {
    return !isa<WriteBackOp>(op);
  }

  bool isLegalToInline(Region *, Region *source, bool,
                       IRMapping &) const override {
    return source->hasOneBlock();
  }
};
} // namespace

void RNNExportDialect::initialize() {
  addInterfaces<Inlining>();
  addAttributes<ActivationAttr>();
  addOperations<
#define GET_OP_LIST
#include "rnnexport/Dialect/RNNExport/IR/Ops.cpp.inc"
      >();
}

Operation *RNNExportDialect::materializeConstant(OpBuilder &builder,
                                                 Attribute value, Type type,
                                                 Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

static size_t countCoefficients(ActivationKind kind) {
  switch (kind) {
  case ActivationKind::Affine:
  case ActivationKind::ScaledTanh:
  case ActivationKind::HardSigmoid:
    return 2;
  case ActivationKind::LeakyRelu:
  case ActivationKind::ThresholdedRelu:
  case ActivationKind::Elu:
    return 1;
  default:
    return 0;
  }
}

LogicalResult
ActivationAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                       ActivationKind kind, ArrayRef<FloatAttr> coefficients) {
  if (coefficients.size() == countCoefficients(kind))
    return success();
  return emitError() << stringifyActivationKind(kind) << " takes "
                     << countCoefficients(kind) << " coefficients, got "
                     << coefficients.size();
}

Attribute ActivationAttr::parse(AsmParser &parser, Type) {
  SMLoc loc = parser.getCurrentLocation();
  StringRef name;
  if (parser.parseLess() || parser.parseKeyword(&name))
    return {};
  std::optional<ActivationKind> kind = symbolizeActivationKind(name);
  if (!kind) {
    parser.emitError(loc) << "unknown activation '" << name << "'";
    return {};
  }
  SmallVector<FloatAttr> coefficients;
  while (succeeded(parser.parseOptionalComma())) {
    double coefficient = 0;
    if (parser.parseFloat(coefficient))
      return {};
    coefficients.push_back(parser.getBuilder().getF64FloatAttr(coefficient));
  }
  if (parser.parseGreater())
    return {};
  return parser.getChecked<ActivationAttr>(loc, parser.getContext(), *kind,
                                           ArrayRef(coefficients));
}

void ActivationAttr::print(AsmPrinter &printer) const {
  printer << "<" << stringifyActivationKind(getKind());
  for (FloatAttr coefficient : getCoefficients()) {
    printer << ", ";
    printer.printFloat(coefficient.getValue());
  }
  printer << ">";
}

LogicalResult rnnexport::detail::verifyKnownAttributes(Operation *op) {
  for (NamedAttribute attribute : op->getDiscardableAttrs())
    if (!attribute.getName().strref().contains('.') &&
        attribute.getName() != SymbolTable::getVisibilityAttrName())
      return op->emitOpError("has no attribute named ") << attribute.getName();
  return success();
}
