// Builds one entry of a stream from a plan.

#ifndef RNNEXPORT_LIB_CONVERSION_STREAM_EMIT_EMITTER_H
#define RNNEXPORT_LIB_CONVERSION_STREAM_EMIT_EMITTER_H

#include "Conversion/Stream/Plan/Plan.h"
#include "TensorBuilder.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/SymbolTable.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::rnnexport::stream {

enum class Mode : uint8_t { Chunk, Frame, Flush };

/// The steps of a flow that later calls read.
struct History {
  /// How many. Nothing if there is no bound.
  std::optional<int64_t> steps = 0;
  /// The op that reads furthest back.
  LocationAttr reader;
  /// How many steps a call of one frame reads.
  int64_t stepsPerFrame = 0;
  bool feedsConvolution = false;

  /// Step t lies at `t % steps`. Otherwise the newest step is the last.
  bool isRing = false;
  /// The order of the stored axes, and which of them is time.
  SmallVector<int64_t> order;
  int64_t timeAxis = 0;
  Slot *slot = nullptr;
};

/// What the entries of one stream share.
struct Memory {
  /// Gives each history its layout and its slot.
  void layOutHistories(Plan &plan);

  llvm::MapVector<Flow *, History> histories;
  /// While this holds, entries are built only to see what they read.
  bool isMeasuring = true;
  int64_t frame = 1;
  /// The buffer of a slot, which is made on its first use.
  std::function<StringRef(const Slot &)> bufferOf;
};

class Emitter : public TensorBuilder {
public:
  /// `before` and `after` are the input steps taken before and after the call.
  Emitter(const Plan &plan, Memory &memory, Mode mode, const OpBuilder &builder,
          Value before, Value after);

  bool isFlush() const { return mode == Mode::Flush; }

  // Positions

  Position constant(int64_t number) { return clock.constant(number); }
  /// The steps that this call adds.
  Span spanOf(const Count &ready, const Count &length);
  Span spanOf(const Flow *flow) { return spanOf(flow->ready, flow->length); }
  /// Those of a flow, or within a loop that is not over time, the loop's.
  Span currentSpanOf(const Flow *flow) {
    return scopes.back().span.value_or(spanOf(flow));
  }
  /// A count at the recording's length. Before the end, it must have settled.
  Position final(const Count &count);
  /// The size of an axis that holds those steps.
  Position extentOf(const Position &steps, const Fold &fold);

  // Flows

  Value read(Flow *flow, const Span &span, Outside outside = Outside::Never);
  /// As `read`, where a uniform flow takes on `fold`.
  Value readAs(Flow *flow, const Span &span, const Fold &fold);
  /// Step i of the result is step `i / taps` of the span, once that has moved
  /// on by `i % taps` times `dilation`.
  Value readTaps(Flow *flow, const Span &span, int64_t taps, int64_t dilation);
  /// With `fill` for the steps that the flow does not have.
  Value readPadded(Flow *flow, const Span &span, Value fill);
  /// Sets what a read of those steps gives.
  void give(Flow *flow, const Span &span, Value steps);
  void compute(Flow *flow);
  /// Notes that a convolution reads the flow.
  void prefersChannelsLast(Flow *flow);

  // Other values

  Value untimed(Value value);
  OpFoldResult untimed(OpFoldResult value);
  Sizes untimed(ArrayRef<OpFoldResult> values);
  /// As `untimed`, but true of a recording that is still too short, too.
  Value output(Value value);
  /// As `untimed`, where the length of `flow` counts only its steps so far.
  Value soFar(Value value, Flow *flow);
  /// A mapping of the untimed values that `op` uses.
  IRMapping operandsOf(Operation *op, Flow *over = nullptr);
  void define(Value value, Value built) { scopes.back().values[value] = built; }

  /// Fills a region that works on `span`, and then forgets what it built.
  void inScope(const Span &span, function_ref<void()> body);

  // State

  /// What the last call kept, or `initial` if `start` is 0.
  Value carried(const Slot *slot, const Position &start, Value initial);
  Value load(const Slot *slot);
  void keep(const Slot *slot, Value value) { kept[slot] = value; }
  /// Writes the state, which comes after all reads.
  void finish();

  const Plan &plan;
  const Mode mode;
  Clock clock;

private:
  struct Scope {
    std::optional<Span> span;
    DenseMap<Value, Value> values;
    DenseMap<Flow *, Value> pasts;
    DenseMap<Flow *, SmallVector<std::pair<Span, Value>, 1>> steps;
  };

  Value find(Flow *flow, const Span &span) const;
  Value produce(Flow *flow, const Span &span);
  Value buildInteger(Value value, const Extent &extent, const Count &count);
  Value checkedLoad(const Slot *slot, ArrayRef<OpFoldResult> sizes);
  /// The same tensor, whose sizes are then known to be those.
  Value withSizes(Value tensor, ArrayRef<OpFoldResult> sizes);

  // These are in Histories.cpp.
  void measure(Flow *flow, const Span &span);
  Value toStored(Flow *flow, Value steps, const Position &count);
  Value fromStored(Flow *flow, Value steps, const Position &count);
  Value pastOf(Flow *flow, Value stored);
  Value readRing(Value ring, Value like, const Position &start,
                 const Position &count);
  std::optional<Value> placeInRing(int64_t size, const Position &start,
                                   const Position &count);
  Value readStored(Flow *flow, const Span &span, Outside outside);
  Value readComputed(Flow *flow, const Span &span, Outside outside);
  void keepHistory(Flow *flow, const History &history);

  Memory &memory;
  /// The length that stands for the recording's in values that depend on it.
  int64_t leastValid;
  SmallVector<Scope> scopes;
  llvm::MapVector<const Slot *, Value> kept;
};

} // namespace mlir::rnnexport::stream

#endif // RNNEXPORT_LIB_CONVERSION_STREAM_EMIT_EMITTER_H
