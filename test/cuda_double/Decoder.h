// Turns a kernel's statements into instructions.

#ifndef CUDA_DOUBLE_DECODER_H
#define CUDA_DOUBLE_DECODER_H

#include "Kernel.h"

#include <map>
#include <unordered_map>

namespace cuda_double {

class Decoder;

/// Each family of instructions adds a function for each of its opcodes. That
/// takes the modifiers it implements, so one that is left over is an error.
using OpcodeTable = std::unordered_map<std::string_view, void (*)(Decoder &)>;
void addIntegerOpcodes(OpcodeTable &table);
void addFloatOpcodes(OpcodeTable &table);
void addMoveOpcodes(OpcodeTable &table);
void addMemoryOpcodes(OpcodeTable &table);
void addControlOpcodes(OpcodeTable &table);

class Decoder {
public:
  Decoder(const ModuleSyntax &module,
          const std::vector<uint64_t> &variableAddresses);

  Kernel decode(const FunctionSyntax &function);

  template <typename... Parts>
  [[noreturn]] void reject(const Parts &...parts) const {
    rejectLine(statement->line, parts..., " in ", statement->name);
  }

  void require(bool isSupported) const {
    if (!isSupported)
      reject("unsupported types or modifiers");
  }

  void requireTarget(int target) const {
    if (module.target < target)
      reject("the target must be sm_", target, " or later");
  }

  bool take(std::string_view modifier);
  /// The position in `choices` of the modifier that was taken, or -1.
  int takeOneOf(std::initializer_list<std::string_view> choices);
  int takeRequired(std::initializer_list<std::string_view> choices);
  Type takeType();
  Space takeSpace();
  /// Takes `.rn` or the like, and puts it in `next`.
  bool takeRounding();

  const std::vector<Operand> &operands() const { return statement->operands; }
  const std::vector<Operand> &operands(size_t count) const;

  /// With `mayBeWider`, the register may have more bits than the type.
  void addResult(const Operand &operand, Type type, bool mayBeWider = false);
  void addSource(const Operand &operand, Type type, bool mayBeWider = false);
  void addConstant(uint64_t bits, Type type);
  /// Also sets the space and the offset of `next`.
  void addAddress(const Operand &operand, Space space);
  /// Appends `next`, with the operands that were added.
  void emit(Handler handler, Flow flow = Flow::Next);
  /// For an instruction with one result, given the types of all its operands.
  void emit(Handler handler, std::initializer_list<Type> types);

  void emitBranch(const Operand &label);
  void emitIndexedBranch(const Operand &table);
  void emitReturn();
  void inlineCall(std::string_view callee, const std::vector<Operand> &results,
                  const std::vector<Operand> &arguments);

  /// The instruction being put together.
  Instruction next;

private:
  struct Symbol {
    Space space;
    Type type;
    /// An address, or the position of the first register.
    uint64_t position;
    std::optional<uint64_t> registers;
    /// A shared variable gets its address when the kernel first uses it.
    const Variable *unplaced = nullptr;
  };
  using Scope = std::unordered_map<std::string_view, Symbol>;

  /// A function that is being inlined.
  struct Frame {
    const FunctionSyntax *function;
    std::vector<Scope> scopes;
    std::unordered_map<std::string_view, uint32_t> labels;
    std::unordered_map<std::string_view, const Statement *> tables;
    /// Branches whose targets are not known yet. A return has no name.
    std::vector<std::pair<size_t, std::string_view>> branches;
  };

  void decodeFunction(const FunctionSyntax &function, Scope parameters);
  void decodeInstruction();
  void resolveBranches();
  void declare(const Variable &variable);
  Symbol lookUp(std::string_view name);
  std::optional<Symbol> findSpecialRegister(std::string_view name);
  uint64_t addRegisters(Type type, uint64_t count = 1);
  Slot slotOf(const Symbol &symbol, Type type, bool mayBeWider) const;
  /// Returns a new register that `handler` fills from `source`.
  Slot emitTemporary(Handler handler, Type type, Slot source);
  Instruction makeUnary(Handler handler, Slot result, Slot source) const;

  const ModuleSyntax &module;
  Kernel kernel;
  Scope globals;
  std::vector<Frame> frames;
  std::vector<Storage> registers;
  std::map<std::pair<uint64_t, Storage>, Slot> constants;

  const Statement *statement = nullptr;
  std::vector<std::string_view> modifiers;
  /// Instructions that must follow `next`.
  std::vector<Instruction> widenings;
};

} // namespace cuda_double

#endif // CUDA_DOUBLE_DECODER_H
