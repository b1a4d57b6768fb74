// The verifier that the recurrent layers and cells share.

#include "mlir/IR/TypeUtilities.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

using namespace mlir;
using namespace mlir::rnnexport;

namespace {

/// Checks values against shapes spelled with letters, such as "TBI". The first
/// static size that a letter meets binds it.
class ShapeChecker {
public:
  explicit ShapeChecker(RecurrentOpInterface op) : op(op) {}

  void bind(char letter, int64_t size) { sizes[letter] = size; }

  LogicalResult check(StringRef name, Value value, StringRef letters) {
    if (!value)
      return success();
    auto type = cast<RankedTensorType>(value.getType());
    Type element = getElementTypeOrSelf(op.getInput());
    if (isa<FloatType>(type.getElementType()) &&
        type.getElementType() != element)
      return complain(name, type) << "have the element type " << element;
    if (type.getShape().size() != letters.size())
      return complain(name, type) << "have rank " << letters.size();
    for (auto [axis, letter, size] :
         llvm::enumerate(letters, type.getShape())) {
      if (letter != 'T' && letter != 'B' && size <= 0)
        return complain(name, type)
               << "have a static, positive size along axis " << axis;
      if (ShapedType::isDynamic(size))
        continue;
      int64_t expected = sizes.try_emplace(letter, size).first->second;
      if (size != expected)
        return complain(name, type)
               << "have size " << expected << " along axis " << axis;
    }
    return success();
  }

private:
  InFlightDiagnostic complain(StringRef name, Type type) {
    return op.emitOpError() << name << ", a " << type << ", must ";
  }

  RecurrentOpInterface op;
  llvm::SmallDenseMap<int, int64_t> sizes;
};

} // namespace

LogicalResult rnnexport::detail::verifyRecurrentOp(Operation *operation) {
  auto op = cast<RecurrentOpInterface>(operation);
  if (FloatAttr clip = op.getClipAttr(); clip && !(clip.getValueAsDouble() > 0))
    return op.emitOpError("clip must be positive");

  ShapeChecker shapes(op);
  StringRef hidden = op.getProjection() ? "BP" : "BH";
  if (failed(shapes.check("cell", op.getCell(), "BH")) ||
      failed(shapes.check("hidden", op.getHidden(), hidden)))
    return failure();
  // G stands for all gates side by side, and E for all peepholes.
  shapes.bind('G', llvm::SaturatingMultiply<uint64_t>(op.getGateCount(),
                                                      op.getGateSize()));
  shapes.bind('E', llvm::SaturatingMultiply<uint64_t>(3, op.getGateSize()));

  StringRef cellInput = op.getInputWeights() ? "BI" : "BG";
  bool projected = op.getProjection() != nullptr;
  ResultRange states = op->getResults().take_back(op.getStates().size());
  std::tuple<StringRef, Value, StringRef> table[] = {
      {"input", op.getInput(), op.isLayer() ? "TBI" : cellInput},
      {"input_weights", op.getInputWeights(), "GI"},
      {"recurrent_weights", op.getRecurrentWeights(), projected ? "GP" : "GH"},
      {"input_bias", op.getInputBias(), "G"},
      {"recurrent_bias", op.getRecurrentBias(), "G"},
      {"projection", op.getProjection(), "PH"},
      {"peepholes", op.getPeepholes(), "E"},
      {"lengths", op.getLengths(), "B"},
      {"output", op.isLayer() ? op->getResult(0) : Value(),
       projected ? "TBP" : "TBH"},
      {"the new hidden state", states.front(), hidden},
      {"the new cell state", op.getCell() ? states.back() : Value(), "BH"}};
  for (auto [name, value, letters] : table)
    if (failed(shapes.check(name, value, letters)))
      return failure();
  return success();
}
