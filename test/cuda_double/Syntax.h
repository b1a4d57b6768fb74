// PTX as it is written. All names point into the module's text.

#ifndef CUDA_DOUBLE_SYNTAX_H
#define CUDA_DOUBLE_SYNTAX_H

#include "Error.h"

#include <optional>
#include <string_view>
#include <vector>

namespace cuda_double {

enum class Kind : uint8_t { Bits, Unsigned, Signed, Float, BFloat, Predicate };

struct Type {
  Kind kind = Kind::Bits;
  uint8_t bits = 32;
  /// 2 for `f16x2` and `bf16x2`.
  uint8_t count = 1;

  int width() const { return bits * count; }
  bool isFloat() const { return kind == Kind::Float || kind == Kind::BFloat; }
  bool isSigned() const { return kind == Kind::Signed; }
  bool isInteger() const { return isSigned() || kind == Kind::Unsigned; }
  bool operator==(const Type &) const = default;
};

constexpr Type kPredicate{Kind::Predicate, 1};
constexpr Type kB32{Kind::Bits, 32}, kB64{Kind::Bits, 64};
constexpr Type kF16{Kind::Float, 16}, kBF16{Kind::BFloat, 16};
constexpr Type kF32{Kind::Float, 32}, kF64{Kind::Float, 64};

enum class Space : uint8_t {
  Generic,
  Global,
  Const,
  Shared,
  Local,
  Param,
  Register
};

/// Both take a name without its dot.
std::optional<Type> findType(std::string_view name);
std::optional<Space> findSpace(std::string_view name);

struct Operand {
  enum Form {
    Name,    // %r1, !%p1, table+4
    Integer, // -1
    Single,  // 0f3F800000
    Double,  // 0d3FF0000000000000, 1.0
    Address, // [%rd1+4]
    Vector,  // {%r1, %r2}
    List,    // (param0, param1)
    Pair     // %r1|%p1
  };
  Form form = Name;
  std::string_view name;
  /// A literal's bits, or what is added to a name.
  uint64_t value = 0;
  bool isNegated = false;
  std::vector<Operand> parts;
};

/// The bits of a literal as that type, if it can have it.
std::optional<uint64_t> literalBits(const Operand &literal, Type type);

struct Variable {
  std::string_view name;
  Space space = Space::Register;
  Type type;
  uint64_t bytes = 0;
  uint64_t alignment = 0;
  /// The 9 of `%r<9>`.
  std::optional<uint64_t> registers;
  bool isExternal = false;
  std::vector<uint8_t> initialBytes;
};

struct Statement {
  enum Form { Instruction, Label, BranchTargets, Declaration, Open, Close };
  Form form = Instruction;
  int line = 0;
  /// A label, or an opcode with its modifiers.
  std::string_view name;
  std::optional<Operand> guard;
  std::vector<Operand> operands;
  Variable variable;
};

struct FunctionSyntax {
  std::string_view name;
  bool isKernel = false;
  std::vector<Variable> results, parameters;
  /// From `.maxntid` and `.reqntid`: three sizes, or none.
  std::vector<uint64_t> mostThreads, requiredThreads;
  std::vector<Statement> body;
};

struct ModuleSyntax {
  /// 78 for `.version 7.8`, 80 for `.target sm_80`.
  int version = 0, target = 0;
  std::vector<Variable> variables;
  std::vector<FunctionSyntax> functions;
};

ModuleSyntax parseModule(std::string_view text);

template <typename... Parts>
[[noreturn]] void rejectLine(int line, const Parts &...parts) {
  fail(Result::InvalidPtx, "PTX line ", line, ": ", parts...);
}

} // namespace cuda_double

#endif // CUDA_DOUBLE_SYNTAX_H
