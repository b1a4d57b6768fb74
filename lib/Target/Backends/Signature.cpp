#include "Signature.h"

#include "Dialect/Abi/IR/MemoryPlan.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"

namespace mlir::rnnexport {

namespace json = llvm::json;

constexpr int64_t kSignatureVersion = 1;

static StringRef stringIn(DictionaryAttr attributes, StringRef name) {
  auto value = attributes ? attributes.getAs<StringAttr>(name) : StringAttr();
  return value ? value.getValue() : "";
}

static std::string dtypeName(Type type) {
  if (type.isInteger(1))
    return "bool";
  if (type.isInteger())
    return (type.isUnsignedInteger() ? "uint" : "int") +
           std::to_string(type.getIntOrFloatBitWidth());
  if (type.isBF16())
    return "bfloat16";
  if (type.isF16() || type.isF32() || type.isF64())
    return "float" + std::to_string(type.getIntOrFloatBitWidth());
  return "";
}

static FailureOr<Port> readPort(Type type, DictionaryAttr attributes,
                                const Twine &fallbackName, Location loc) {
  Port port;
  port.name = stringIn(attributes, attr::kName);
  if (port.name.empty())
    port.name = fallbackName.str();
  auto refuse = [&] { return emitError(loc) << "'" << port.name << "' "; };

  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return refuse() << "has type " << type << ", expected a ranked tensor";
  if (tensor.getRank() > abi::kMaxRank)
    return refuse() << "has rank " << tensor.getRank() << ", expected at most "
                    << abi::kMaxRank;

  std::string dtype = dtypeName(tensor.getElementType());
  StringRef declared = stringIn(attributes, attr::kDType);
  bool isComplex = declared.starts_with("complex");
  if (isComplex && tensor.getRank() > 0 && tensor.getShape().back() == 2) {
    dtype = "complex" + std::to_string(2 * tensor.getElementTypeBitWidth());
    tensor = tensor.clone(tensor.getShape().drop_back());
  }
  if (!declared.empty() && declared != dtype && declared != "u" + dtype)
    return refuse() << "has dtype " << declared << ", which does not fit "
                    << type;
  const auto *known = llvm::find_if(abi::kElementTypes, [&](const auto &entry) {
    return entry.name == (declared.empty() ? StringRef(dtype) : declared);
  });
  if (known == std::end(abi::kElementTypes))
    return refuse() << "has the unsupported element type "
                    << tensor.getElementType();
  port.dtype = known - abi::kElementTypes;

  for (int64_t size : tensor.getShape())
    port.shape.push_back(ShapedType::isDynamic(size) ? abi::kDynamic : size);
  port.axes.resize(tensor.getRank());
  if (auto axes =
          attributes ? attributes.getAs<ArrayAttr>(attr::kAxes) : ArrayAttr())
    for (auto [axis, label] : llvm::zip(port.axes, axes))
      if (auto text = dyn_cast<StringAttr>(label))
        axis = text.str();
  return port;
}

static LogicalResult readArguments(func::FuncOp entry, Signature &signature) {
  llvm::StringSet<> stateNames;
  for (auto [index, type] : llvm::enumerate(entry.getArgumentTypes())) {
    DictionaryAttr attributes = entry.getArgAttrDict(index);
    StringRef argumentRole = stringIn(attributes, attr::kRole);
    bool isState = !argumentRole.empty() && argumentRole != role::kInput;
    int64_t position = isState ? index : index - signature.stateCount;
    Location loc = entry.getArgument(index).getLoc();
    FailureOr<Port> port = readPort(
        type, attributes, (isState ? "state" : "input") + Twine(position), loc);
    if (failed(port))
      return failure();
    if (isState) {
      port->initial = attributes.getAs<DenseElementsAttr>(attr::kInitial);
      auto refuse = [&] {
        return emitError(loc) << "state '" << port->name << "' ";
      };
      if (position != signature.stateCount++)
        return refuse() << "must come before every input";
      if (!port->initial ||
          port->initial.getElementType() != getElementTypeOrSelf(type) ||
          failed(verifyCompatibleShape(port->initial.getType(), type)))
        return refuse() << "needs an initial value of type " << type;
      if (!stateNames.insert(port->name).second)
        return refuse() << "has the name of another";
      if (port->name == kGenerator &&
          type == RankedTensorType::get(2, Builder(entry).getI64Type()))
        signature.generator = position;
    }
    signature.arguments.push_back(std::move(*port));
  }
  return success();
}

static LogicalResult pairUpdate(Port &update, int64_t index, IntegerAttr target,
                                Signature &signature, Location loc) {
  auto refuse = [&] { return emitError(loc) << "result " << index << " "; };
  if (index != signature.updateCount++)
    return refuse() << "is an update, so it must come before every output";
  if (!target || target.getValue().uge(signature.arguments.size()))
    return refuse() << "is an update, so it must name an argument";
  update.partner = target.getValue().getSExtValue();
  Port &argument = signature.arguments[update.partner];
  if (argument.partner != abi::kNoPartner)
    return refuse() << "is a second update of '" << argument.name << "'";
  if (argument.shape.size() != update.shape.size() ||
      abi::kElementTypes[argument.dtype].bytes !=
          abi::kElementTypes[update.dtype].bytes)
    return refuse() << "does not have the type of '" << argument.name << "'";
  argument.partner = index;
  return success();
}

static LogicalResult readResults(func::FuncOp entry, Signature &signature) {
  for (auto [index, type] : llvm::enumerate(entry.getResultTypes())) {
    DictionaryAttr attributes = entry.getResultAttrDict(index);
    StringRef resultRole = stringIn(attributes, attr::kRole);
    bool isUpdate = !resultRole.empty() && resultRole != role::kOutput;
    int64_t position = isUpdate ? index : index - signature.updateCount;
    FailureOr<Port> port = readPort(
        type, attributes, (isUpdate ? "update" : "output") + Twine(position),
        entry.getLoc());
    if (failed(port))
      return failure();
    if (isUpdate &&
        failed(pairUpdate(*port, position,
                          attributes.getAs<IntegerAttr>(attr::kTarget),
                          signature, entry.getLoc())))
      return failure();
    signature.results.push_back(std::move(*port));
  }
  return success();
}

FailureOr<Signature> Signature::read(ModuleOp program) {
  auto entries = llvm::filter_to_vector(
      program.getOps<func::FuncOp>(),
      [](func::FuncOp function) { return function.isPublic(); });
  if (entries.size() != 1)
    return program.emitError("expected one public function, found ")
           << entries.size();
  func::FuncOp entry = entries.front();
  Signature signature;
  if (failed(readArguments(entry, signature)) ||
      failed(readResults(entry, signature)))
    return failure();
  if (auto structure = entry->getAttrOfType<StringAttr>(attr::kStructure))
    signature.structure = structure.str();
  return signature;
}

static int64_t roomFor(int64_t bytes) {
  return bytes == abi::kDynamic
             ? 0
             : int64_t(
                   llvm::alignTo(std::max<int64_t>(bytes, 1), abi::kAlignment));
}

void Signature::planStream(ModuleOp program, bool isOnDevice) {
  auto plan = rnnabi::MemoryPlan::of(program);
  arenaBytes = plan.arenaBytes;
  threadBytes = plan.threadBytes;
  for (Port &port : arguments)
    port.bytes =
        rnnabi::fixedBytes(port.shape, abi::kElementTypes[port.dtype].bytes)
            .value_or(abi::kDynamic);
  for (auto [port, bytes] : llvm::zip(results, plan.resultBytes))
    port.bytes = bytes;
  for (int64_t position : plan.patched)
    results[position].isPatched = true;
  if (isOnDevice)
    return;

  bool isBounded = !plan.needsHeap;
  for (Port &state : MutableArrayRef(arguments).take_front(stateCount)) {
    state.currentRoom = state.pendingRoom = roomFor(state.bytes);
    isBounded &= state.bytes != abi::kDynamic;
  }
  for (Port &result : results) {
    bool isUpdate = result.partner != abi::kNoPartner;
    Port &holder = isUpdate ? arguments[result.partner] : result;
    holder.pendingRoom = std::max(holder.pendingRoom, roomFor(result.bytes));
    // The caller holds an input's current value.
    if (!isUpdate || holder.initial)
      holder.currentRoom = holder.pendingRoom;
    if (result.isPatched && result.bytes != abi::kDynamic)
      holder.marksRoom = roomFor(abi::marksBytes(result.bytes));
    isBounded &= result.bytes != abi::kDynamic;
  }
  if (!isBounded)
    return;
  streamBytes = abi::kContextBytes + arenaBytes;
  for (const Port &port : llvm::concat<Port>(arguments, results))
    *streamBytes += abi::kBytesPerPort + port.currentRoom + port.pendingRoom +
                    port.marksRoom;
}

static json::Value toJsonString(StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

static json::Array portsToJson(ArrayRef<Port> ports) {
  json::Array entries;
  for (const Port &port : ports) {
    json::Array shape;
    for (auto [size, label] : llvm::zip_equal(port.shape, port.axes)) {
      if (size != abi::kDynamic)
        shape.push_back(size);
      else
        shape.push_back(label.empty() ? nullptr : toJsonString(label));
    }
    json::Object entry{{"name", toJsonString(port.name)},
                       {"dtype", abi::kElementTypes[port.dtype].name},
                       {"shape", std::move(shape)}};
    if (port.partner != abi::kNoPartner && !port.initial)
      entry["mutated"] = true;
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::string Signature::toJson(StringRef target) const {
  json::Object whole{
      {"version", kSignatureVersion},
      {"target", target},
      {"inputs", portsToJson(ArrayRef(arguments).drop_front(stateCount))},
      {"outputs", portsToJson(ArrayRef(results).drop_front(updateCount))},
      {"state", portsToJson(ArrayRef(arguments).take_front(stateCount))}};
  if (structure)
    whole["structure"] = toJsonString(*structure);
  if (streamBytes)
    whole["memory"] = json::Object{{"bytes", *streamBytes},
                                   {"bytes_per_thread", threadBytes}};
  std::string text;
  llvm::raw_string_ostream(text) << json::Value(std::move(whole));
  return text;
}

} // namespace mlir::rnnexport
