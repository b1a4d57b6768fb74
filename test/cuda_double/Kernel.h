// A kernel after decoding: calls are inlined, and every name is resolved.

#ifndef CUDA_DOUBLE_KERNEL_H
#define CUDA_DOUBLE_KERNEL_H

#include "Floats.h"

namespace cuda_double {

constexpr int kLanes = 32;

/// One bit for each lane of a warp.
using Mask = uint32_t;
constexpr Mask kAllLanes = ~Mask(0);

/// A register of up to 32 bits in all lanes. One of 64 bits takes two rows, and
/// a predicate is a `Mask` at the start of one. The bits above a 16-bit value
/// mean nothing.
struct alignas(64) Row {
  uint32_t lanes[kLanes];
};

/// Where an operand is: an offset in bytes into the warp's rows or, with
/// `kConstantSlot` added, into the kernel's constants.
using Slot = uint32_t;
constexpr Slot kConstantSlot = 1;

struct Warp;
struct Instruction;
using Handler = void (*)(Warp &, const Instruction &, Mask);

/// What the scheduler has to do for an instruction.
enum class Flow : uint8_t {
  Next,
  /// May be part of a loop that waits for another thread.
  Poll,
  /// Waits for the lanes in its last operand.
  Collective,
  Branch,
  IndexedBranch,
  AlignedBarrier,
  Barrier,
  Exit,
  Return
};

struct Modifiers {
  Type type, sourceType;
  Rounding rounding = Rounding::Nearest;
  Space space = Space::Generic;
  /// Which variant of the instruction this is. Its handler knows the meanings.
  uint8_t variant = 0;
  bool flushes = false, saturates = false, rectifies = false;
  bool acquires = false, releases = false;
};

/// Rounds, clamps and flushes a result as the modifiers say.
inline uint64_t finishFloat(double value, const Modifiers &modifiers) {
  if (modifiers.saturates)
    value = value > 1 ? 1 : value > 0 ? value : 0;
  if (modifiers.rectifies && value <= 0)
    value = 0;
  uint64_t bits = encodeFloat(value, modifiers.type, modifiers.rounding);
  return modifiers.flushes ? flushSubnormal(bits, modifiers.type) : bits;
}

struct Instruction {
  Handler run = nullptr;
  /// The results, then the sources.
  Slot operands[6] = {};
  uint8_t operandCount = 0, resultCount = 0;
  Flow flow = Flow::Next;
  bool isGuarded = false, isGuardNegated = false;
  Modifiers modifiers;
  Slot guard = 0;
  int line = 0;
  /// What is added to an address, a barrier's number, the position of a
  /// branch's target, or that of its table.
  uint64_t immediate = 0;
};

/// A variable in shared, local or parameter memory. Each has addresses of its
/// own, far from the others', so that an overflow never lands in a neighbor.
struct Segment {
  std::string_view name;
  uint64_t address, bytes;
  /// Where it is stored.
  uint64_t offset;
};

struct Layout {
  static constexpr int kSegmentShift = 20;

  /// Returns the variable's address, which is no more aligned than declared.
  uint64_t add(const Variable &variable);

  std::vector<Segment> segments;
  uint64_t bytes = 0;
};

/// The generic addresses of a space start here.
constexpr int kWindowShift = 48;
constexpr uint64_t windowOf(Space space) {
  bool hasWindow = space == Space::Shared || space == Space::Local;
  return hasWindow ? uint64_t(space) << kWindowShift : 0;
}

/// A register such as `%tid.x`.
struct SpecialRegister {
  enum Name { Thread, BlockSize, BlockIndex, GridSize, Lane, DynamicShared };
  Name name;
  int axis;
  Slot slot;
};

struct Kernel {
  std::string_view name, moduleText;
  std::vector<uint64_t> mostThreads, requiredThreads;
  std::vector<Instruction> code;
  std::vector<std::vector<uint32_t>> branchTables;
  std::vector<Row> constants;
  std::vector<SpecialRegister> specialRegisters;
  size_t rowCount = 0;
  /// The first segment of `shared` is the dynamic memory, stored after the
  /// rest.
  Layout parameters, shared, local;
};

/// Decodes a kernel, given where each of the module's variables is. It refers
/// to the module's text.
Kernel decodeKernel(const ModuleSyntax &module, const FunctionSyntax &function,
                    const std::vector<uint64_t> &variableAddresses);

enum class Storage : uint8_t { Narrow, Wide, Predicate };

/// Until this has run, a register's slot is twice its position in `registers`.
/// Registers that are never needed at the same time share their rows, which
/// keeps a block in the processor's cache.
void assignRows(Kernel &kernel, const std::vector<Storage> &registers);

} // namespace cuda_double

#endif // CUDA_DOUBLE_KERNEL_H
