#include "Entries.h"

#include "Conversion/Stream/Plan/Timing.h"
#include "Dialect/RNNExport/Transforms/CallStructure.h"
#include "Emitter.h"
#include "Support/Bytes.h"
#include "Support/Index.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

constexpr double kLargestHistoryBytes = 0x1p30;
constexpr int64_t kLongestFrame = int64_t{1} << 20;

namespace {
class EntryBuilder {
public:
  EntryBuilder(Plan &plan, SymbolTable &symbols, const EntryOptions &options);

  void run();

private:
  func::FuncOp build(Mode mode);
  Value countSteps(TensorBuilder &builder, func::FuncOp entry, Value before);
  void takeInput(Emitter &e, BlockArgument input, Value given);
  bool checkHistories();
  StringRef bufferOf(const Slot &slot);
  void clearState(func::FuncOp flush);
  void describe(func::FuncOp chunks, func::FuncOp flush, func::FuncOp frames);

  Plan &plan;
  SymbolTable &symbols;
  const EntryOptions &options;
  Memory memory;
  Slot *position;
  /// What `flush` takes for each input: the last value, or an empty chunk.
  SmallVector<Slot *> lastInputs;
  llvm::MapVector<const Slot *, BufferOp> buffers;
  int64_t settled = 0;
};
} // namespace

EntryBuilder::EntryBuilder(Plan &plan, SymbolTable &symbols,
                           const EntryOptions &options)
    : plan(plan), symbols(symbols), options(options) {
  Builder builder(plan.source);
  position = &plan.slots.emplace_back(
      Slot{"position", RankedTensorType::get({}, builder.getI64Type()),
           plan.source.getLoc()});
  for (BlockArgument input : plan.source.getArguments()) {
    Flow *flow = plan.flowOf.lookup(input);
    lastInputs.push_back(&plan.slots.emplace_back(Slot{
        "input", flow ? flow->typeWith(builder.getIndexAttr(0)) : typeOf(input),
        input.getLoc()}));
  }
  memory.frame = frameOf(plan);
  memory.bufferOf = [this](const Slot &slot) { return bufferOf(slot); };
}

static TypedAttr zerosFor(RankedTensorType type) {
  SmallVector<int64_t> shape(type.getShape());
  llvm::replace(shape, ShapedType::kDynamic, int64_t{1});
  return Builder(type.getContext()).getZeroAttr(type.clone(shape));
}

StringRef EntryBuilder::bufferOf(const Slot &slot) {
  if (memory.isMeasuring)
    return slot.purpose;
  BufferOp &buffer = buffers[&slot];
  if (!buffer) {
    std::string name = options.prefix + slot.purpose.str();
    if (&slot != position)
      name +=
          "." + std::to_string(llvm::count_if(buffers,
                                              [&](const auto &other) {
                                                return other.first->purpose ==
                                                       slot.purpose;
                                              }) -
                               1);
    auto module = cast<ModuleOp>(symbols.getOp());
    OpBuilder builder(*module.getOps<func::FuncOp>().begin());
    buffer = BufferOp::create(builder, slot.place, builder.getStringAttr(name),
                              TypeAttr::get(slot.type),
                              cast<ElementsAttr>(zerosFor(slot.type)),
                              StringAttr(), UnitAttr());
    symbols.insert(buffer);
  }
  return buffer.getSymName();
}

static std::string nameOf(func::FuncOp entry, BlockArgument input) {
  auto name =
      entry.getArgAttrOfType<StringAttr>(input.getArgNumber(), attr::kName);
  std::string escaped;
  for (char letter :
       name ? name.str() : "input" + std::to_string(input.getArgNumber()))
    escaped.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  return escaped;
}

/// The position after the call, which the first input tells.
Value EntryBuilder::countSteps(TensorBuilder &builder, func::FuncOp entry,
                               Value before) {
  BlockArgument input = plan.lessons.inputs.front().first;
  Flow *flow = plan.flowOf.at(input);
  Index steps(builder, builder.sizeOf(entry.getArgument(input.getArgNumber()),
                                      flow->axis));
  // The first chunk of an axis such as `T + 4` holds the 4 too.
  Index isFirst =
      steps.constant(1) - Index(builder, before).min(builder.index(1));
  steps = (steps - isFirst * flow->length.tail().at(0)).max(builder.index(0));
  return steps / flow->length.rate().gain + before;
}

void EntryBuilder::takeInput(Emitter &e, BlockArgument input, Value given) {
  Flow *flow = plan.flowOf.lookup(input);
  Slot *last = lastInputs[input.getArgNumber()];
  bool isEmpty = flow && last->type.hasStaticShape();
  if (e.isFlush())
    given = isEmpty ? tensor::EmptyOp::create(e, last->type, ValueRange())
                    : e.load(last);
  else if (!isEmpty)
    e.keep(last, flow ? e.slice(given, flow->axis, e.getIndexAttr(0),
                                e.getIndexAttr(0))
                      : given);
  if (!flow)
    return e.define(input, given);
  Span span = e.spanOf(flow);
  if (e.mode == Mode::Chunk && (plan.lessons.inputs.size() > 1 ||
                                !(flow->length == Count::identity()))) {
    Value steps = e.index(e.sizeOf(given, flow->axis)),
          wanted = span.size().value();
    AssertOp::create(
        e, arith::CmpIOp::create(e, arith::CmpIPredicate::eq, steps, wanted),
        "input '" + nameOf(plan.source, input) +
            "' is out of step: this chunk of it should have {} steps, but has "
            "{}",
        ValueRange{wanted, steps});
  }
  // The source may take a recording of no steps to have some of this input.
  if (e.isFlush() && flow->length.at(0) != 0)
    given = e.zeros(e.sizesOf(given, flow->axis, span.size().folded()),
                    flow->type.getElementType());
  e.give(flow, span, given);
}

static std::string shortPlace(Location place) {
  auto line = place->findInstanceOf<FileLineColLoc>();
  if (!line)
    return "";
  std::string text = llvm::sys::path::filename(line.getFilename()).str() + ":" +
                     std::to_string(line.getLine()) + ": ";
  llvm::erase_if(text,
                 [](char letter) { return letter == '{' || letter == '}'; });
  return text;
}

func::FuncOp EntryBuilder::build(Mode mode) {
  func::FuncOp source = plan.source;
  TensorBuilder builder(source.getLoc(), source);
  auto typeIn = [&](Value value) -> Type {
    Flow *flow = plan.flowOf.lookup(value);
    if (mode != Mode::Frame || !flow || !flow->fold.isPlain())
      return value.getType();
    Rate rate = flow->ready.rate();
    return resized(typeOf(value), flow->axis,
                   builder.getIndexAttr(memory.frame / rate.steps * rate.gain));
  };
  ValueRange outputs = source.front().back().getOperands();
  auto entry = cast<func::FuncOp>(builder.insert(source.cloneWithoutRegions()));
  if (mode == Mode::Flush)
    entry.removeArgAttrsAttr();
  entry.setFunctionType(builder.getFunctionType(
      llvm::map_to_vector(source.getArguments().take_front(
                              mode == Mode::Flush ? 0 : lastInputs.size()),
                          typeIn),
      llvm::map_to_vector(outputs, typeIn)));
  builder.setInsertionPointToStart(entry.addEntryBlock());

  Value stored = GetOp::create(builder, position->type, bufferOf(*position));
  Value before = arith::IndexCastOp::create(
      builder, builder.getIndexType(),
      tensor::ExtractOp::create(builder, stored, ValueRange()));
  Value after = mode == Mode::Flush   ? before
                : mode == Mode::Frame ? Index(builder, before) + memory.frame
                                      : countSteps(builder, entry, before);
  auto requireBelow = [&](Value number, int64_t limit, const Twine &message) {
    AssertOp::create(builder,
                     arith::CmpIOp::create(builder, arith::CmpIPredicate::ult,
                                           number, builder.index(limit)),
                     message.str(), number);
  };
  requireBelow(before, kHorizon, "a stream cannot be at step {}");
  if (int64_t limit = plan.lessons.limit;
      limit < kHorizon && mode != Mode::Flush)
    requireBelow(after, limit,
                 shortPlace(plan.lessons.limiter) +
                     "the model takes recordings of at most " +
                     Twine(limit - 1) + " steps, but this one has {}");

  Emitter e(plan, memory, mode, builder, before, after);
  for (BlockArgument input : source.getArguments())
    takeInput(e, input,
              e.isFlush() ? Value() : entry.getArgument(input.getArgNumber()));
  for (const Step &step : plan.steps)
    step(e);
  e.setLoc(source.front().back().getLoc());
  SmallVector<Value> results;
  for (auto [output, type] : llvm::zip(outputs, entry.getResultTypes())) {
    Flow *flow = plan.flowOf.lookup(output);
    results.push_back(
        e.castTo(type, flow ? e.read(flow, e.spanOf(flow)) : e.output(output)));
  }
  e.keep(position,
         e.splat(arith::IndexCastOp::create(e, e.getI64Type(), after), {}));
  e.finish();
  func::ReturnOp::create(e, results);
  settled = std::max(e.clock.settled(), memory.frame);
  return entry;
}

bool EntryBuilder::checkHistories() {
  for (auto &[flow, history] : memory.histories) {
    double bytes =
        double(elementBytes(flow->type.getElementType()) * flow->fold.outer);
    for (int64_t size : flow->type.getShape())
      bytes *= double(std::max<int64_t>(size, 1));
    if (!history.steps)
      plan.obstacles.push_back(
          {history.reader, "this op reads steps from ever further back, so "
                           "the past would have to be kept whole"});
    else if (bytes * double(*history.steps) > kLargestHistoryBytes)
      plan.obstacles.push_back(
          {history.reader, "this op reads " + std::to_string(*history.steps) +
                               " steps back, which takes over 1 GiB"});
  }
  return plan.obstacles.empty();
}

/// Nothing of one recording is left for the next.
void EntryBuilder::clearState(func::FuncOp flush) {
  ImplicitLocOpBuilder builder(flush.getLoc(), &flush.front().back());
  for (auto [slot, buffer] : buffers)
    SetOp::create(builder, buffer.getSymName(),
                  arith::ConstantOp::create(builder, zerosFor(slot->type)));
}

void EntryBuilder::describe(func::FuncOp chunks, func::FuncOp flush,
                            func::FuncOp frames) {
  MLIRContext *context = chunks.getContext();
  for (auto &[input, time] : plan.lessons.inputs)
    chunks.setArgAttr(input.getArgNumber(), attr::kTime,
                      describeInput(plan, *plan.flowOf.at(input), memory.frame)
                          .toAttribute(context));
  for (auto [position, output] :
       llvm::enumerate(plan.source.front().back().getOperands())) {
    Flow *flow = plan.flowOf.lookup(output);
    if (!flow && !plan.events.contains(output))
      continue;
    TimeInfo time = flow ? describeOutput(plan, *flow, memory.frame)
                         : TimeInfo{plan.events.at(output), -1, 0};
    for (func::FuncOp entry : {chunks, flush, frames}) {
      if (!entry)
        continue;
      entry.setResultAttr(position, attr::kTime, time.toAttribute(context));
      // The label told the size for a whole recording.
      if (auto old =
              entry.getResultAttrOfType<ArrayAttr>(position, attr::kAxes)) {
        auto labels = llvm::to_vector(old);
        labels[time.axis] = StringAttr::get(context);
        entry.setResultAttr(position, attr::kAxes,
                            ArrayAttr::get(context, labels));
      }
    }
  }
  StreamInfo info = {options.axis,
                     FlatSymbolRefAttr::get(flush),
                     FlatSymbolRefAttr::get(buffers[position]),
                     lookaheadOf(plan),
                     memory.frame,
                     frames ? FlatSymbolRefAttr::get(frames) : nullptr,
                     frames ? settled : 0};
  chunks->setAttr(attr::kStream, info.toAttribute(context));
}

void EntryBuilder::run() {
  bool hasFrames = options.addsOneFrame && memory.frame <= kLongestFrame;
  for (Mode mode : {Mode::Chunk, Mode::Flush, Mode::Frame})
    if (mode != Mode::Frame || memory.frame <= kLongestFrame)
      build(mode).erase();
  if (!checkHistories())
    return;
  memory.layOutHistories(plan);
  func::FuncOp chunks = build(Mode::Chunk), flush = build(Mode::Flush);
  func::FuncOp frames = hasFrames ? build(Mode::Frame) : nullptr;
  clearState(flush);

  auto rename = [&](func::FuncOp entry, const Twine &name) {
    entry.setSymName(name.str());
    entry->removeAttr(attr::kName);
    if (symbols.insert(entry) != name.str())
      entry->setAttr(attr::kName, StringAttr::get(entry.getContext(), name));
  };
  rename(flush, options.flush);
  if (frames)
    rename(frames, methodNameOf(chunks) + ".one_frame");
  if (auto old = flush->getAttrOfType<StringAttr>(attr::kStructure)) {
    llvm::Expected<std::string> structure = dropAllInputs(old);
    if (!structure) {
      plan.obstacles.push_back(
          {flush.getLoc(), llvm::toString(structure.takeError())});
      return;
    }
    flush->setAttr(attr::kStructure,
                   StringAttr::get(flush.getContext(), *structure));
  }
  describe(chunks, flush, frames);
  symbols.erase(plan.source);
  symbols.insert(chunks);
}

void stream::buildEntries(Plan &plan, SymbolTable &symbols,
                          const EntryOptions &options) {
  EntryBuilder(plan, symbols, options).run();
}
