#include "Chunking.h"

#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Runtime/Limits.h"

namespace mlir::rnnexport {

/// Whether the tensors differ at most in their sizes.
static bool areAlike(ArrayRef<Port> some, ArrayRef<Port> others) {
  return llvm::equal(some, others, [](const Port &one, const Port &other) {
    return one.dtype == other.dtype && one.shape.size() == other.shape.size();
  });
}

static bool hasValidTime(const Port &port, bool isInput) {
  if (!port.time)
    return true;
  auto [axis, steps, spare] = *port.time;
  return axis < int64_t(port.shape.size()) &&
         std::max(steps, spare) <= abi::kMaxElements &&
         (!isInput || (steps > 0 && port.shape[axis] == abi::kDynamic));
}

/// Marks the entry of that name, and gives its number.
static FailureOr<int64_t> takeAttendant(func::FuncOp owner,
                                        FlatSymbolRefAttr name,
                                        ArrayRef<func::FuncOp> entries,
                                        Signature &signature) {
  const auto *found = llvm::find_if(entries, [&](func::FuncOp entry) {
    return entry.getSymNameAttr() == name.getAttr();
  });
  int64_t number = found - entries.begin();
  if (number == 0 || found == entries.end() ||
      (*found)->hasAttr(attr::kStream) ||
      std::exchange(signature.methods[number].isAttendant, true))
    return emitError(owner.getLoc())
           << "a stream names " << name
           << ", which must be an entry of its own, and not the first";
  return number;
}

static int64_t takePosition(StringRef name, Signature &signature) {
  for (int64_t index : llvm::seq(signature.stateCount))
    if (Port &state = signature.arguments[index];
        state.name == name && state.shape.empty() &&
        state.dtype == RNNEXPORT_INT64) {
      state.isPosition = true;
      return index;
    }
  return abi::kNone;
}

static LogicalResult readChunking(func::FuncOp entry, const StreamInfo &info,
                                  Method &method,
                                  ArrayRef<func::FuncOp> entries,
                                  Signature &signature) {
  ArrayRef<Port> inputs = signature.inputsOf(method),
                 outputs = signature.outputsOf(method);
  auto refuse = [&] { return emitError(entry.getLoc()) << "a stream "; };
  if (llvm::none_of(inputs,
                    [](const Port &port) { return port.time.has_value(); }))
    return refuse() << "needs an input with a time axis";
  for (auto [ports, isInput] : {std::pair(inputs, true), {outputs, false}})
    for (const Port &port : ports)
      if (!hasValidTime(port, isInput))
        return refuse() << "cannot have that time axis on '" << port.name
                        << "'";

  Chunking &chunks = method.chunks.emplace();
  chunks.axis = info.axis.str();
  chunks.lookahead = info.lookahead;
  chunks.frame = info.frame;
  chunks.position = takePosition(info.position.getValue(), signature);

  FailureOr<int64_t> number =
      takeAttendant(entry, info.flush, entries, signature);
  if (failed(number))
    return failure();
  Method &flush = signature.methods[chunks.flush = *number];
  if (!signature.inputsOf(flush).empty() ||
      !areAlike(signature.outputsOf(flush), outputs))
    return refuse() << "needs a flush with its own results and no inputs";
  // This is the whole name of a function, so it cannot be left to the program.
  flush.symbol = flush.name == "flush" ? flush.name : method.symbol + "_flush";

  if (!info.oneFrame)
    return success();
  if (failed(number = takeAttendant(entry, info.oneFrame, entries, signature)))
    return failure();
  Method &oneFrame = signature.methods[*number];
  if (!areAlike(signature.inputsOf(oneFrame), inputs) ||
      !areAlike(signature.outputsOf(oneFrame), outputs))
    return refuse() << "needs its own inputs and results in " << info.oneFrame;
  oneFrame.fixedSteps = info.frame;
  chunks.settled = info.settled;
  if (chunks.position != abi::kNone)
    chunks.oneFrame = *number;
  return success();
}

LogicalResult readChunking(ArrayRef<func::FuncOp> entries,
                           Signature &signature) {
  for (auto [entry, method] : llvm::zip_equal(entries, signature.methods))
    if (auto info = StreamInfo::read(entry->getAttr(attr::kStream));
        info && failed(readChunking(entry, *info, method, entries, signature)))
      return failure();
  return success();
}

} // namespace mlir::rnnexport
