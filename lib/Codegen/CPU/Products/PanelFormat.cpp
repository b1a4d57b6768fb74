#include "PanelFormat.h"

using namespace mlir;
using namespace mlir::rnnexport;

Type PanelFormat::storage() const {
  if (encoding == Encoding::Float)
    return element;
  if (encoding == Encoding::Half)
    return Float16Type::get(element.getContext());
  if (encoding == Encoding::BFloat)
    return BFloat16Type::get(element.getContext());
  return IntegerType::get(element.getContext(), 8 * elementsPerStep());
}

int64_t PanelFormat::lanes() const {
  return target.getVectorBits() / element.getIntOrFloatBitWidth();
}

int64_t PanelFormat::linesPerField() const {
  return element.getIntOrFloatBitWidth() / storage().getIntOrFloatBitWidth();
}

int64_t PanelFormat::headerLines() const {
  return linesPerField() * (storage().isFloat() ? kBias + 1 : kOffset + 1);
}

/// How many rows of one panel fit in registers, beside the operands of a step.
static int64_t roomForSums(rnnabi::TargetAttr target) {
  int64_t registers = target.getVectorRegisters();
  return registers >= 16 ? 6 * (registers / 16)
                         : (registers - 4) / kVectorsPerPanel;
}

int64_t PanelFormat::tallestTile() const {
  // Each height would be more code.
  if (target.getScarceMemory())
    return 1;
  return std::min<int64_t>(roomForSums(target), 6);
}

int64_t PanelFormat::panelsPerTile(int64_t rows) const {
  // Each panel is a stream from memory, and prefetchers follow only so many.
  constexpr int64_t kMostStreams = 6;
  // Sums of integers there are in the few general registers.
  if (isDot() && target.getScarceMemory())
    return 1;
  int64_t panels = roomForSums(target) / rows;
  // Helium takes a row's element from a general register.
  if (target.getScarceMemory() && !target.getLacksVectors() &&
      encoding == Encoding::Float && element.isF32())
    ++panels;
  // A WebAssembly engine loads all of a step's weights before it uses one.
  if (rows == 1 && target.getVectorRegisters() < 16)
    return std::min<int64_t>(panels, 3);
  // Tiles of several rows split a run of panels evenly.
  return rows == 1 ? std::min(panels, kMostStreams)
                   : std::min(llvm::bit_floor<uint64_t>(panels), uint64_t{4});
}

int64_t PanelFormat::rowLimit() const {
  bool addsPairs = rowBits() == 8 && !target.getDots().sumsBytes();
  return llvm::maxIntN(addsPairs ? 7 : rowBits());
}

int64_t PanelFormat::rowShift() const {
  return encoding == Encoding::Dot && !target.getDots().getSignedRows()
             ? rowLimit() + 1
             : 0;
}
