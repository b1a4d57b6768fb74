// Verifiers of the state ops, and of the attributes that describe a program.

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/IR/StreamAttributes.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// Whether a tensor of `dtype` is stored as `type`, which does not show that.
static bool isStoredAs(StringRef dtype, RankedTensorType type) {
  Type element = type.getElementType();
  if (type.getRank() > 0 && type.getShape().back() == 2 &&
      ((dtype == "complex64" && element.isF32()) ||
       (dtype == "complex128" && element.isF64())))
    return true;
  return llvm::any_of(ArrayRef<unsigned>{8, 16, 32, 64}, [&](unsigned width) {
    return element.isSignlessInteger(width) &&
           dtype == "uint" + std::to_string(width);
  });
}

LogicalResult rnnexport::detail::verifyTensorSymbol(Operation *op) {
  auto symbol = cast<TensorSymbolOpInterface>(op);
  RankedTensorType type = symbol.getTensorType();
  if (!isa<BufferOp>(op) && !type.hasStaticShape())
    return op->emitOpError("must have a static type, got ") << type;
  if (ElementsAttr value = symbol.getValueAttr()) {
    if (!isa<DenseIntOrFPElementsAttr, DenseResourceElementsAttr>(value))
      return op->emitOpError("value must be dense or dense_resource");
    if (!fits(value.getType(), type) || !value.getShapedType().hasStaticShape())
      return op->emitOpError("value, a ")
             << value.getType() << ", does not fit " << type;
  }
  StringAttr dtype = symbol.getDtypeAttr();
  if (dtype && !isStoredAs(dtype, type))
    return op->emitOpError("dtype ") << dtype << " does not fit " << type;
  if (symbol.getSymNameAttr() == kGenerator &&
      (!isa<BufferOp>(op) ||
       type !=
           RankedTensorType::get(2, IntegerType::get(op->getContext(), 64))))
    return op->emitOpError("has a name that is reserved for a buffer of type "
                           "tensor<2xi64>");
  return success();
}

LogicalResult GetOp::verifySymbolUses(SymbolTableCollection &tables) {
  auto symbol = dyn_cast_if_present<TensorSymbolOpInterface>(
      tables.lookupNearestSymbolFrom(*this, getSymbolAttr()));
  if (!symbol)
    return emitOpError() << getSymbolAttr()
                         << " is not a parameter, a buffer or a constant";
  if (symbol.getTensorType() != getType())
    return emitOpError() << "result must have the type of " << getSymbolAttr()
                         << ", " << symbol.getTensorType();
  return success();
}

LogicalResult SetOp::verifySymbolUses(SymbolTableCollection &tables) {
  auto buffer =
      tables.lookupNearestSymbolFrom<BufferOp>(*this, getSymbolAttr());
  if (!buffer)
    return emitOpError() << getSymbolAttr() << " is not a buffer";
  if (!fits(getValue().getType(), buffer.getType()))
    return emitOpError() << "value, a " << getValue().getType()
                         << ", does not fit " << buffer.getType();
  return success();
}

LogicalResult WriteBackOp::verify() {
  auto function = getOperation()->getParentOfType<FunctionOpInterface>();
  if (!function || !llvm::is_contained(function.getArguments(), getArgument()))
    return emitOpError("must write to an argument of the enclosing function");
  return success();
}

//===----------------------------------------------------------------------===//
// Program attributes
//===----------------------------------------------------------------------===//

static LogicalResult require(bool holds, Operation *op,
                             NamedAttribute attribute, const Twine &what) {
  if (holds)
    return success();
  return emitError(op->getLoc()) << attribute.getName() << " must be " << what;
}

static LogicalResult refuseUnknown(Operation *op, NamedAttribute attribute) {
  return emitError(op->getLoc()) << "unknown attribute " << attribute.getName();
}

static std::optional<uint64_t> asCount(Attribute attribute) {
  auto integer = dyn_cast<IntegerAttr>(attribute);
  if (!integer || integer.getValue().isNegative())
    return std::nullopt;
  return integer.getValue().getLimitedValue();
}

LogicalResult
RNNExportDialect::verifyOperationAttribute(Operation *op,
                                           NamedAttribute attribute) {
  StringRef name = attribute.getName();
  bool isString = isa<StringAttr>(attribute.getValue());
  if (name == attr::kStructure || name == attr::kName)
    return require(isString && isa<FunctionOpInterface>(op), op, attribute,
                   "a string on a function");
  if (name == attr::kWeights || name == attr::kWeightsId)
    return require(isString && isa<ModuleOp>(op), op, attribute,
                   "a string on a module");
  if (name == attr::kChecked)
    return require(isa<UnitAttr>(attribute.getValue()) && isa<ModuleOp>(op), op,
                   attribute, "a unit attribute on a module");
  if (name == attr::kStream)
    return require(StreamInfo::read(attribute.getValue()) &&
                       isa<FunctionOpInterface>(op),
                   op, attribute, "the description of a stream, on a function");
  if (name != attr::kVersion)
    return refuseUnknown(op, attribute);

  uint64_t version = asCount(attribute.getValue()).value_or(0);
  if (version > kFormatVersion)
    return emitError(op->getLoc())
           << "the program has format version " << version
           << ", but this build reads only up to version " << kFormatVersion;
  return require(version > 0 && isa<ModuleOp>(op), op, attribute,
                 "a positive integer on a module");
}

/// Verifies what arguments and results share. Lowering changes their types, so
/// `tensor` may be null.
static LogicalResult verifyValueAttribute(Operation *op,
                                          NamedAttribute attribute,
                                          RankedTensorType tensor,
                                          ArrayRef<StringRef> roles) {
  StringRef name = attribute.getName();
  auto text = dyn_cast<StringAttr>(attribute.getValue());
  if (name == attr::kName)
    return require(text != nullptr, op, attribute, "a string");
  if (name == attr::kRole)
    return require(text && llvm::is_contained(roles, text.getValue()), op,
                   attribute, "one of " + llvm::join(roles, ", "));
  if (name == attr::kDType)
    return require(
        text && (!tensor || isStoredAs(text, tensor)), op, attribute,
        "the unsigned type as wide as the elements, or the complex type of "
        "their pairs along a last axis of 2");
  if (name == attr::kTime) {
    std::optional<TimeInfo> time = TimeInfo::read(attribute.getValue());
    return require(time && (!tensor || time->axis < tensor.getRank()), op,
                   attribute, "an axis of the tensor, its steps and its spare");
  }
  if (name != attr::kAxes)
    return refuseUnknown(op, attribute);
  auto labels = dyn_cast<ArrayAttr>(attribute.getValue());
  return require(labels && llvm::all_of(labels, llvm::IsaPred<StringAttr>) &&
                     (!tensor || labels.size() == tensor.getShape().size()),
                 op, attribute, "one string per axis");
}

LogicalResult RNNExportDialect::verifyRegionArgAttribute(
    Operation *op, unsigned, unsigned argIndex, NamedAttribute attribute) {
  RankedTensorType tensor;
  if (auto function = dyn_cast<func::FuncOp>(op))
    tensor = dyn_cast<RankedTensorType>(function.getArgumentTypes()[argIndex]);

  if (attribute.getName() == attr::kSymbol)
    return require(isa<FlatSymbolRefAttr>(attribute.getValue()), op, attribute,
                   "a symbol reference");
  if (attribute.getName() == attr::kInitial) {
    auto initial = dyn_cast<DenseIntOrFPElementsAttr>(attribute.getValue());
    return require(initial && (!tensor || fits(initial.getType(), tensor)), op,
                   attribute, "dense elements that fit the argument");
  }
  return verifyValueAttribute(op, attribute, tensor,
                              {role::kParameter, role::kBuffer,
                               role::kNonPersistentBuffer, role::kConstant,
                               role::kInput});
}

LogicalResult RNNExportDialect::verifyRegionResultAttribute(
    Operation *op, unsigned, unsigned resultIndex, NamedAttribute attribute) {
  RankedTensorType tensor;
  auto function = dyn_cast<func::FuncOp>(op);
  if (function)
    tensor = dyn_cast<RankedTensorType>(function.getResultTypes()[resultIndex]);

  if (attribute.getName() == attr::kTarget) {
    std::optional<uint64_t> target = asCount(attribute.getValue());
    bool valid = target.has_value();
    if (valid && tensor)
      valid = *target < function.getNumArguments() &&
              fits(tensor, function.getArgumentTypes()[*target]);
    return require(valid, op, attribute,
                   "the position of an argument that the result fits");
  }
  return verifyValueAttribute(
      op, attribute, tensor,
      {role::kBufferUpdate, role::kInputUpdate, role::kOutput});
}
