// Makes state of the inputs that a caller would take from the last call.

#include "CallStructure.h"
#include "Symbols.h"
#include "mlir/IR/TypeUtilities.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_FEEDBACK
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

static std::string unescapeBytes(StringRef text) {
  std::string bytes;
  while (!text.empty()) {
    bool isEscape = text.size() > 2 && text[0] == '\\' &&
                    llvm::isHexDigit(text[1]) && llvm::isHexDigit(text[2]);
    bytes += isEscape ? char(llvm::hexFromNibbles(text[1], text[2])) : text[0];
    text = text.drop_front(isEscape ? 3 : 1);
  }
  return bytes;
}

namespace {
/// An entry, its tensors by name, and those of them that become state.
struct EntryPorts {
  explicit EntryPorts(func::FuncOp function);

  func::FuncOp function;
  llvm::StringMap<unsigned> inputs, outputs;
  BitVector droppedInputs, droppedOutputs;
};

struct FedState {
  StringAttr name;
  /// The position in each entry that has one.
  llvm::MapVector<EntryPorts *, unsigned> inputs, outputs;
};

class Feeder {
public:
  Feeder(ModuleOp module, ArrayRef<func::FuncOp> functions)
      : module(module), symbols(module),
        entries(functions.begin(), functions.end()) {}

  LogicalResult addPair(StringRef pair);
  LogicalResult rewrite(ArrayRef<std::string> stored);

private:
  /// The entry that `METHOD:NAME` names, if it does, and the name.
  std::pair<EntryPorts *, std::string> parseName(StringRef text);
  InFlightDiagnostic refuse(const FedState &state) {
    return emitError(module.getLoc())
           << "'" << state.name.getValue() << "' cannot become state: ";
  }
  FailureOr<BufferOp> declare(const FedState &state, bool isStored);
  LogicalResult connect(const FedState &state, BufferOp buffer);

  ModuleOp module;
  SymbolTable symbols;
  std::vector<EntryPorts> entries;
  llvm::MapVector<StringAttr, FedState> states;
};
} // namespace

/// A tensor with no name has the one that a library would give it.
EntryPorts::EntryPorts(func::FuncOp function)
    : function(function), droppedInputs(function.getNumArguments()),
      droppedOutputs(function.getNumResults()) {
  auto nameOr = [](StringAttr name, const Twine &fallback) {
    return name && !name.empty() ? name.str() : fallback.str();
  };
  for (unsigned i : llvm::seq(function.getNumArguments()))
    inputs.try_emplace(
        nameOr(function.getArgAttrOfType<StringAttr>(i, attr::kName),
               "input" + Twine(i)),
        i);
  for (unsigned i : llvm::seq(function.getNumResults()))
    outputs.try_emplace(
        nameOr(function.getResultAttrOfType<StringAttr>(i, attr::kName),
               "output" + Twine(i)),
        i);
}

std::pair<EntryPorts *, std::string> Feeder::parseName(StringRef text) {
  auto [method, name] = text.split(':');
  for (EntryPorts &entry : entries)
    if (!name.empty() && methodNameOf(entry.function) == unescapeBytes(method))
      return {&entry, unescapeBytes(name)};
  return {nullptr, unescapeBytes(text)};
}

LogicalResult Feeder::addPair(StringRef pair) {
  auto [reader, input] = parseName(pair.split('=').first);
  auto [writer, output] = parseName(pair.split('=').second);
  auto name = StringAttr::get(
      module.getContext(),
      reader ? methodNameOf(reader->function) + "." + input : input);
  FedState &state = states[name];
  state.name = name;
  for (EntryPorts &entry : entries) {
    auto found = entry.inputs.find(input);
    if (found == entry.inputs.end() || (reader && reader != &entry) ||
        !state.inputs.try_emplace(&entry, found->second).second)
      continue;
    if (entry.droppedInputs[found->second])
      return refuse(state) << "its input is already other state";
    entry.droppedInputs.set(found->second);
  }
  if (state.inputs.empty())
    return refuse(state) << "there is no such input";

  bool hasOutput = output.empty();
  for (EntryPorts &entry : entries) {
    auto found = entry.outputs.find(output);
    if (found == entry.outputs.end() ||
        (writer ? writer != &entry : !state.inputs.contains(&entry)))
      continue;
    if (state.outputs.try_emplace(&entry, found->second).first->second !=
        found->second)
      return refuse(state) << "two outputs of one method would replace it";
    entry.droppedOutputs.set(found->second);
    hasOutput = true;
  }
  if (!hasOutput)
    return refuse(state) << "there is no output '" << output << "'";
  return success();
}

/// The type that holds all the inputs, or null.
static RankedTensorType joinInputTypes(const FedState &state) {
  RankedTensorType joined;
  for (auto [entry, position] : state.inputs) {
    auto type = dyn_cast<RankedTensorType>(
        entry->function.getArgumentTypes()[position]);
    joined = joined ? joined : type;
    if (!type || type.getRank() != joined.getRank() ||
        type.getElementType() != joined.getElementType())
      return nullptr;
    SmallVector<int64_t> shape(joined.getShape());
    for (auto [size, other] : llvm::zip(shape, type.getShape()))
      size = size == other ? size : ShapedType::kDynamic;
    joined = joined.clone(shape);
  }
  return joined;
}

FailureOr<BufferOp> Feeder::declare(const FedState &state, bool isStored) {
  func::FuncOp first = state.inputs.front().first->function;
  unsigned position = state.inputs.front().second;
  RankedTensorType type = joinInputTypes(state);
  auto dtype = first.getArgAttrOfType<StringAttr>(position, attr::kDType);
  if (!type || !type.getElementType().isIntOrFloat() ||
      llvm::any_of(state.inputs, [&](auto input) {
        return input.first->function.getArgAttr(input.second, attr::kDType) !=
               dtype;
      }))
    return refuse(state) << "its inputs must be tensors of one type and rank";

  Operation *namesake = symbols.lookup(state.name);
  if ((namesake && !isa<func::FuncOp>(namesake)) || state.name == kGenerator)
    return refuse(state) << "a weight or other state has that name";
  OpBuilder builder(entries.front().function);
  if (namesake) {
    namesake->setAttr(attr::kName,
                      builder.getStringAttr(methodNameOf(namesake)));
    if (failed(symbols.renameToUnique(namesake, {&symbols})))
      return failure();
    if (module->hasAttr(attr::kVersion))
      module->setAttr(attr::kVersion,
                      builder.getI64IntegerAttr(kFormatVersion));
  }

  auto initial = first.getArgAttrOfType<ElementsAttr>(position, attr::kInitial);
  if (isStored) {
    initial = nullptr;
    if (!module->hasAttr(attr::kWeights))
      module->setAttr(attr::kWeights,
                      builder.getStringAttr("weights.safetensors"));
  } else if (!initial) {
    SmallVector<int64_t> shape(type.getShape());
    llvm::replace(shape, ShapedType::kDynamic, int64_t{1});
    initial = cast<ElementsAttr>(builder.getZeroAttr(type.clone(shape)));
  }
  auto buffer = BufferOp::create(builder, first.getArgument(position).getLoc(),
                                 state.name, TypeAttr::get(type), initial,
                                 dtype, UnitAttr());
  symbols.insert(buffer);
  return buffer;
}

LogicalResult Feeder::connect(const FedState &state, BufferOp buffer) {
  StringRef name = state.name;
  bool isWritten = !state.outputs.empty();
  for (auto [entry, position] : state.inputs) {
    BlockArgument argument = entry->function.getArgument(position);
    for (Operation *user :
         SetVector<Operation *>(argument.user_begin(), argument.user_end())) {
      auto write = dyn_cast<WriteBackOp>(user);
      if (!write || write.getArgument() != argument)
        continue;
      OpBuilder builder(write);
      if (!state.outputs.contains(entry))
        SetOp::create(builder, write.getLoc(), name, write.getValue());
      write.erase();
      isWritten = true;
    }
    auto builder = OpBuilder::atBlockBegin(argument.getOwner());
    Value value =
        GetOp::create(builder, argument.getLoc(), buffer.getType(), name);
    argument.replaceAllUsesWith(castChecked(builder, argument.getLoc(), value,
                                            argument.getType(),
                                            "state '" + name + "'"));
  }
  if (!isWritten)
    return refuse(state)
           << "the model does not write to it, so it needs an output";

  for (auto [entry, position] : state.outputs) {
    Operation *end = entry->function.front().getTerminator();
    Value value = end->getOperand(position);
    if (getElementTypeOrSelf(value) != getElementTypeOrSelf(buffer.getType()) ||
        !isa<RankedTensorType>(value.getType()) ||
        failed(verifyCompatibleShape(value.getType(), buffer.getType())) ||
        entry->function.getResultAttr(position, attr::kDType) !=
            buffer.getDtypeAttr())
      return refuse(state) << "it is a " << buffer.getType()
                           << ", which its output, a " << value.getType()
                           << ", does not fit";
    OpBuilder builder(end);
    SetOp::create(builder, value.getLoc(), name,
                  castChecked(builder, value.getLoc(), value, buffer.getType(),
                              "the new value of '" + name + "'"));
  }
  return success();
}

static LogicalResult dropPorts(EntryPorts &entry) {
  func::FuncOp function = entry.function;
  if (entry.droppedInputs.none() && entry.droppedOutputs.none())
    return success();
  if (auto old = function->getAttrOfType<StringAttr>(attr::kStructure)) {
    llvm::Expected<std::string> structure =
        dropFromStructure(old, entry.droppedInputs, entry.droppedOutputs);
    if (!structure)
      return emitError(function.getLoc())
             << "cannot feed outputs back: "
             << llvm::toString(structure.takeError());
    function->setAttr(attr::kStructure,
                      StringAttr::get(function.getContext(), *structure));
  }
  // Names that follow from positions would otherwise move to other tensors.
  Builder builder(function);
  for (const auto &[name, position] : entry.inputs)
    function.setArgAttr(position, attr::kName, builder.getStringAttr(name));
  for (const auto &[name, position] : entry.outputs)
    function.setResultAttr(position, attr::kName, builder.getStringAttr(name));
  function.front().getTerminator()->eraseOperands(entry.droppedOutputs);
  return failure(failed(function.eraseResults(entry.droppedOutputs)) ||
                 failed(function.eraseArguments(entry.droppedInputs)));
}

LogicalResult Feeder::rewrite(ArrayRef<std::string> stored) {
  llvm::StringSet<> storedNames;
  for (const std::string &name : stored)
    storedNames.insert(unescapeBytes(name));
  for (const FedState &state : llvm::make_second_range(states)) {
    FailureOr<BufferOp> buffer = declare(state, storedNames.erase(state.name));
    if (failed(buffer) || failed(connect(state, *buffer)))
      return failure();
  }
  if (!storedNames.empty())
    return emitError(module.getLoc()) << "'" << storedNames.begin()->first()
                                      << "' is stored, but is in no pair";
  return success(llvm::all_of(
      entries, [](EntryPorts &entry) { return succeeded(dropPorts(entry)); }));
}

namespace {
struct FeedBackPass : rnnexport::impl::FeedBackBase<FeedBackPass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<SmallVector<func::FuncOp>> functions =
        unliftEntries(getOperation());
    if (failed(functions))
      return signalPassFailure();
    Feeder feeder(getOperation(), *functions);
    for (const std::string &pair : pairs)
      if (failed(feeder.addPair(pair)))
        return signalPassFailure();
    if (failed(feeder.rewrite(llvm::to_vector(stored))))
      signalPassFailure();
  }
};
} // namespace
