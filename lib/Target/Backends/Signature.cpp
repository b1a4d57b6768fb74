#include "Signature.h"

#include "Chunking.h"
#include "Target/Objects/Identifiers.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"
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
  if (attributes)
    port.time = TimeInfo::read(attributes.get(attr::kTime));
  return port;
}

static bool isState(func::FuncOp entry, unsigned position) {
  StringRef kind = stringIn(entry.getArgAttrDict(position), attr::kRole);
  return !kind.empty() && kind != role::kInput;
}

static LogicalResult readState(func::FuncOp entry, Signature &signature) {
  llvm::StringSet<> names;
  for (auto [index, type] : llvm::enumerate(entry.getArgumentTypes())) {
    if (!isState(entry, index))
      continue;
    DictionaryAttr attributes = entry.getArgAttrDict(index);
    Location loc = entry.getArgument(index).getLoc();
    FailureOr<Port> port =
        readPort(type, attributes, "state" + Twine(index), loc);
    if (failed(port))
      return failure();
    port->initial = attributes.getAs<DenseElementsAttr>(attr::kInitial);
    auto refuse = [&] {
      return emitError(loc) << "state '" << port->name << "' ";
    };
    if (int64_t(index) != signature.stateCount)
      return refuse() << "must come before every input";
    if (!port->initial ||
        port->initial.getElementType() != getElementTypeOrSelf(type) ||
        failed(verifyCompatibleShape(port->initial.getType(), type)))
      return refuse() << "needs an initial value of type " << type;
    if (!names.insert(port->name).second)
      return refuse() << "has the name of another";
    if (port->name == kGenerator &&
        type == RankedTensorType::get(2, Builder(entry).getI64Type()))
      signature.generator = signature.stateCount;
    signature.arguments.push_back(std::move(*port));
    ++signature.stateCount;
  }
  return success();
}

static LogicalResult readInputs(func::FuncOp entry, Method &method,
                                Signature &signature) {
  method.firstInput = method.inputEnd = int64_t(signature.arguments.size());
  for (BlockArgument input :
       entry.getArguments().drop_front(signature.stateCount)) {
    FailureOr<Port> port = readPort(
        input.getType(), entry.getArgAttrDict(input.getArgNumber()),
        "input" + Twine(method.inputEnd++ - method.firstInput), input.getLoc());
    if (failed(port))
      return failure();
    port->isMutated = llvm::any_of(input.getUsers(), [&](Operation *user) {
      return isa<WriteBackOp>(user) &&
             cast<WriteBackOp>(user).getArgument() == input;
    });
    signature.arguments.push_back(std::move(*port));
  }
  return success();
}

static LogicalResult pairUpdate(func::FuncOp entry, int64_t index, Port &update,
                                Method &method, Signature &signature) {
  auto refuse = [&] {
    return emitError(entry.getLoc()) << "result " << index << " ";
  };
  if (method.firstUpdate + index != method.firstOutput++)
    return refuse() << "is an update, so it must come before every output";
  auto target = entry.getResultAttrOfType<IntegerAttr>(index, attr::kTarget);
  if (!target || target.getValue().uge(entry.getNumArguments()))
    return refuse() << "is an update, so it must name an argument";
  update.partner = target.getValue().getSExtValue();
  bool isOfInput = update.partner >= signature.stateCount;
  if (isOfInput)
    update.partner += method.firstInput - signature.stateCount;
  Port &argument = signature.arguments[update.partner];
  if (argument.partner >= method.firstUpdate)
    return refuse() << "is a second update of '" << argument.name << "'";
  if (argument.shape.size() != update.shape.size() ||
      abi::kElementTypes[argument.dtype].bytes !=
          abi::kElementTypes[update.dtype].bytes)
    return refuse() << "does not have the type of '" << argument.name << "'";
  argument.partner = method.firstUpdate + index;
  argument.isMutated = isOfInput;
  return success();
}

static LogicalResult readResults(func::FuncOp entry, Method &method,
                                 Signature &signature) {
  method.firstUpdate = method.firstOutput = int64_t(signature.results.size());
  for (auto [index, type] : llvm::enumerate(entry.getResultTypes())) {
    DictionaryAttr attributes = entry.getResultAttrDict(index);
    StringRef resultRole = stringIn(attributes, attr::kRole);
    bool isUpdate = !resultRole.empty() && resultRole != role::kOutput;
    int64_t position =
        isUpdate ? index : signature.results.size() - method.firstOutput;
    FailureOr<Port> port = readPort(
        type, attributes, (isUpdate ? "update" : "output") + Twine(position),
        entry.getLoc());
    if (failed(port) || (isUpdate && failed(pairUpdate(entry, position, *port,
                                                       method, signature))))
      return failure();
    port->method = int64_t(signature.methods.size());
    signature.results.push_back(std::move(*port));
  }
  method.outputEnd = int64_t(signature.results.size());
  return success();
}

FailureOr<Signature> Signature::read(ModuleOp program) {
  Signature signature;
  Identifiers symbols;
  SmallVector<func::FuncOp> entries;
  for (auto entry : program.getOps<func::FuncOp>()) {
    if (!entry.isPublic())
      continue;
    Method method;
    method.name = methodNameOf(entry);
    method.symbol = symbols.fresh("", method.name);
    if (auto structure = entry->getAttrOfType<StringAttr>(attr::kStructure))
      method.structure = structure.str();
    if ((signature.methods.empty() && failed(readState(entry, signature))) ||
        failed(readInputs(entry, method, signature)) ||
        failed(readResults(entry, method, signature)))
      return failure();
    signature.methods.push_back(std::move(method));
    entries.push_back(entry);
  }
  if (failed(readChunking(entries, signature)))
    return failure();
  return signature;
}

/// The runtime would refuse each call, if its sizes could even be written down.
static llvm::Error checkStaticSize(const Port &port, abi::Layout layout,
                                   StringRef target) {
  uint64_t count = 1;
  for (int64_t size : port.shape)
    count =
        llvm::SaturatingMultiply<uint64_t>(count, std::max<int64_t>(size, 1));
  int64_t most =
      std::min(layout.maxElements,
               layout.maxBytes / abi::kElementTypes[port.dtype].bytes);
  if (layout.wordBytes == 8 || count <= uint64_t(most))
    return llvm::Error::success();
  return llvm::createStringError("'" + port.name + "' has more than " +
                                 Twine(most) + " elements, the limit on " +
                                 target);
}

llvm::Error Signature::planStream(const rnnabi::MemoryPlan &plan,
                                  rnnabi::TargetAttr target) {
  abi::Layout layout = rnnabi::layoutOf(target);
  for (const Port &port : llvm::concat<Port>(arguments, results))
    if (llvm::Error error = checkStaticSize(port, layout, target.getName()))
      return error;
  auto roomFor = [&](int64_t bytes) -> int64_t {
    return bytes == abi::kDynamic
               ? 0
               : llvm::alignTo(std::max<int64_t>(bytes, 1), layout.alignment);
  };
  alignment = layout.alignment;
  hasHeap = !target.getScarceMemory();
  arenaBytes = plan.arenaBytes;
  threadBytes = plan.threadBytes;
  for (Port &port : arguments)
    port.bytes =
        rnnabi::fixedBytes(port.shape, abi::kElementTypes[port.dtype].bytes)
            .value_or(abi::kDynamic);
  for (auto [port, bytes] : llvm::zip(results, plan.resultBytes))
    port.bytes = bytes;
  for (int64_t position : plan.patched)
    results[position].isPatched =
        arguments[results[position].partner].isPatched = true;
  if (target.getDevice())
    return llvm::Error::success();

  needsWorkingMemory = plan.needsHeap;
  bool hasFixedOutputs = true;
  for (Port &state : MutableArrayRef(arguments).take_front(stateCount)) {
    state.currentRoom = state.pendingRoom = roomFor(state.bytes);
    needsWorkingMemory |= state.bytes == abi::kDynamic;
  }
  for (Port &result : results) {
    bool isUpdate = result.partner != abi::kNoPartner;
    Port &holder = isUpdate ? arguments[result.partner] : result;
    holder.pendingRoom = std::max(holder.pendingRoom, roomFor(result.bytes));
    // The caller holds an input's current value.
    if (!isUpdate || holder.initial)
      holder.currentRoom = holder.pendingRoom;
    if (result.isPatched && result.bytes != abi::kDynamic)
      holder.marksRoom =
          std::max(holder.marksRoom, roomFor(abi::marksBytes(result.bytes)));
    needsWorkingMemory |= isUpdate && result.bytes == abi::kDynamic;
    hasFixedOutputs &= result.bytes != abi::kDynamic;
  }
  isBounded = !needsWorkingMemory && hasFixedOutputs;
  auto argumentCount = int64_t(arguments.size());
  streamBytes =
      layout.tableBytes(argumentCount + int64_t(results.size()), stateCount,
                        hasPatches() ? argumentCount : 0) +
      layout.contextBytes + arenaBytes;
  for (const Port &port : llvm::concat<Port>(arguments, results))
    *streamBytes += port.currentRoom + port.pendingRoom + port.marksRoom;
  if (*streamBytes <= layout.maxBytes)
    return llvm::Error::success();
  return llvm::createStringError("a stream would take " + Twine(*streamBytes) +
                                 " bytes, and the limit on " +
                                 target.getName() + " is 1 GiB");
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
    if (port.isMutated)
      entry["mutated"] = true;
    if (port.time)
      entry["time"] = json::Object{{"axis", port.time->axis},
                                   {"steps", port.time->steps},
                                   {"spare", port.time->spare}};
    entries.push_back(std::move(entry));
  }
  return entries;
}

static json::Object callToJson(const Signature &signature, const Method &method,
                               bool isNamed) {
  json::Object call{{"inputs", portsToJson(signature.inputsOf(method))},
                    {"outputs", portsToJson(signature.outputsOf(method))}};
  if (method.structure)
    call["structure"] = toJsonString(*method.structure);
  if (isNamed) {
    call["name"] = toJsonString(method.name);
    call["symbol"] = method.symbol;
  }
  if (const std::optional<Chunking> &chunks = method.chunks)
    call["stream"] = json::Object{
        {"axis", toJsonString(chunks->axis)},
        {"lookahead", chunks->lookahead},
        {"frame", chunks->frame},
        {"settled", chunks->settled},
        {"flush", callToJson(signature, signature.methods[chunks->flush],
                             /*isNamed=*/true)}};
  return call;
}

std::string Signature::toJson(StringRef target) const {
  json::Object whole = callToJson(*this, methods.front(), /*isNamed=*/false);
  whole["version"] = kSignatureVersion;
  whole["target"] = target;
  whole["state"] = portsToJson(ArrayRef(arguments).take_front(stateCount));
  if (namesMethods()) {
    json::Array calls;
    for (const Method &method : methods)
      if (!method.isAttendant)
        calls.push_back(callToJson(*this, method, /*isNamed=*/true));
    whole["methods"] = std::move(calls);
  }
  if (streamBytes) {
    whole["least_memory_bytes"] = *streamBytes + threadBytes;
    whole["needs_working_memory"] = needsWorkingMemory;
    whole["memory_alignment"] = alignment;
  }
  if (!hasHeap)
    whole["has_heap"] = false;
  if (isBounded)
    whole["memory"] = json::Object{{"bytes", *streamBytes},
                                   {"bytes_per_thread", threadBytes}};
  std::string text;
  llvm::raw_string_ostream(text) << json::Value(std::move(whole));
  return text;
}

} // namespace mlir::rnnexport
