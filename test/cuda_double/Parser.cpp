// Reads PTX into a syntax tree, rejecting each directive that it does not know.

#include "Syntax.h"

#include <bit>
#include <charconv>

namespace cuda_double {

std::optional<Type> findType(std::string_view name) {
  using enum Kind;
  static constexpr std::pair<std::string_view, Type> kTypes[] = {
      {"b32", kB32},
      {"b64", kB64},
      {"f32", kF32},
      {"f64", kF64},
      {"s32", {Signed, 32}},
      {"s64", {Signed, 64}},
      {"u32", {Unsigned, 32}},
      {"u64", {Unsigned, 64}},
      {"pred", kPredicate},
      {"b8", {Bits, 8}},
      {"b16", {Bits, 16}},
      {"s8", {Signed, 8}},
      {"s16", {Signed, 16}},
      {"u8", {Unsigned, 8}},
      {"u16", {Unsigned, 16}},
      {"f16", kF16},
      {"bf16", kBF16},
      {"f16x2", {Float, 16, 2}},
      {"bf16x2", {BFloat, 16, 2}}};
  for (auto [spelling, type] : kTypes)
    if (name == spelling)
      return type;
  return std::nullopt;
}

std::optional<Space> findSpace(std::string_view name) {
  using enum Space;
  static constexpr std::pair<std::string_view, Space> kSpaces[] = {
      {"global", Global}, {"shared", Shared}, {"param", Param},
      {"local", Local},   {"const", Const},   {"reg", Register}};
  for (auto [spelling, space] : kSpaces)
    if (name == spelling)
      return space;
  return std::nullopt;
}

std::optional<uint64_t> literalBits(const Operand &literal, Type type) {
  if (literal.form == Operand::Integer && !type.isFloat())
    return literal.value;
  if (literal.form == Operand::Single && (type == kF32 || type == kB32))
    return literal.value;
  if (literal.form == Operand::Double && (type == kF64 || type == kB64))
    return literal.value;
  if (literal.form == Operand::Double && type == kF32)
    return std::bit_cast<uint32_t>(float(std::bit_cast<double>(literal.value)));
  return std::nullopt;
}

namespace {

class Parser {
public:
  explicit Parser(std::string_view text) : rest(text) { advance(); }

  ModuleSyntax parse() {
    parseHeader();
    while (!token.empty())
      parseTopLevel();
    return std::move(module);
  }

private:
  static bool isDigit(char letter) { return letter >= '0' && letter <= '9'; }

  static bool isWordLetter(char letter) {
    return isDigit(letter) || ((letter | 32) >= 'a' && (letter | 32) <= 'z') ||
           letter == '_' || letter == '$' || letter == '%' || letter == '.';
  }

  void skipTo(std::string_view end) {
    while (!rest.empty() && !rest.starts_with(end))
      skipLetter();
  }

  void skipLetter() {
    line += rest[0] == '\n';
    rest.remove_prefix(1);
  }

  void skipBlanks() {
    while (!rest.empty()) {
      if (rest[0] == ' ' || (rest[0] >= '\t' && rest[0] <= '\r')) {
        skipLetter();
      } else if (rest.starts_with("//")) {
        skipTo("\n");
      } else if (rest.starts_with("/*")) {
        skipTo("*/");
        rest.remove_prefix(rest.empty() ? 0 : 2);
      } else {
        return;
      }
    }
  }

  /// Returns the token that it leaves. The last one is empty.
  std::string_view advance() {
    skipBlanks();
    size_t size = 0;
    if (rest.starts_with('"'))
      size = rest.find('"', 1) + 1;
    else
      while (size < rest.size() && isWordLetter(rest[size]))
        size += rest.substr(size + 1).starts_with("::") ? 3 : 1;
    std::string_view left = token;
    token = rest.substr(0, size ? size : 1);
    rest.remove_prefix(token.size());
    return left;
  }

  [[noreturn]] void unexpected(std::string_view wanted) {
    if (token.starts_with('.'))
      rejectLine(line, "unknown directive ", token);
    rejectLine(line, "expected ", wanted, ", found '", token, "'");
  }

  bool accept(std::string_view wanted) {
    if (token != wanted)
      return false;
    advance();
    return true;
  }

  void expect(std::string_view wanted) {
    if (!accept(wanted))
      unexpected(wanted);
  }

  std::string_view parseName() {
    if (token.empty() || !isWordLetter(token[0]) || token[0] == '.')
      unexpected("a name");
    return advance();
  }

  uint64_t toInteger(std::string_view digits, int base) {
    uint64_t value = 0;
    const char *end = digits.data() + digits.size();
    auto [stop, error] = std::from_chars(digits.data(), end, value, base);
    if (stop != end || error != std::errc())
      unexpected("a number");
    return value;
  }

  uint64_t parseInteger() {
    bool isNegative = accept("-");
    std::string_view digits = token;
    if (digits.ends_with('U'))
      digits.remove_suffix(1);
    uint64_t value = digits.starts_with("0x") || digits.starts_with("0X")
                         ? toInteger(digits.substr(2), 16)
                         : toInteger(digits, digits.starts_with('0') ? 8 : 10);
    advance();
    return isNegative ? -value : value;
  }

  Operand parseLiteral() {
    Operand literal;
    bool isNegative = accept("-");
    char prefix = token.size() > 2 && token[0] == '0' ? token[1] | 32 : 0;
    if (prefix == 'f' || prefix == 'd') {
      literal.form = prefix == 'f' ? Operand::Single : Operand::Double;
      literal.value = toInteger(token.substr(2), 16);
      advance();
    } else if (token.find('.') != token.npos) {
      literal.form = Operand::Double;
      double value = 0;
      const char *end = token.data() + token.size();
      if (std::from_chars(token.data(), end, value).ptr != end)
        unexpected("a number");
      literal.value = std::bit_cast<uint64_t>(value);
      advance();
    } else {
      literal.form = Operand::Integer;
      literal.value = isNegative ? -parseInteger() : parseInteger();
      return literal;
    }
    if (isNegative)
      literal.value ^= 1ull << (literal.form == Operand::Single ? 31 : 63);
    return literal;
  }

  std::vector<Operand> parseOperands(std::string_view end) {
    std::vector<Operand> operands;
    if (accept(end))
      return operands;
    operands.reserve(4);
    do
      operands.push_back(parseOperand());
    while (accept(","));
    expect(end);
    return operands;
  }

  Operand parseOperand() {
    Operand operand;
    if (token == "{" || token == "(") {
      bool isVector = advance() == "{";
      operand.form = isVector ? Operand::Vector : Operand::List;
      operand.parts = parseOperands(isVector ? "}" : ")");
      return operand;
    }
    if (accept("[")) {
      operand = parseOperand();
      operand.form = Operand::Address;
      expect("]");
      return operand;
    }
    if (token == "-" || (!token.empty() && isDigit(token[0])))
      return parseLiteral();
    operand.isNegated = accept("!");
    operand.name = parseName();
    if (accept("+"))
      operand.value = parseInteger();
    if (!accept("|"))
      return operand;
    Operand pair;
    pair.form = Operand::Pair;
    pair.parts = {operand, parseOperand()};
    return pair;
  }

  bool isAtSpace() const {
    return token.starts_with('.') && findSpace(token.substr(1));
  }

  /// Reads up to a variable's name.
  Variable parseQualifiers() {
    Variable variable;
    if (!isAtSpace())
      unexpected("a declaration");
    variable.space = *findSpace(advance().substr(1));
    if (accept(".align"))
      variable.alignment = parseInteger();
    std::optional<Type> type;
    if (token.starts_with('.'))
      type = findType(token.substr(1));
    if (!type)
      unexpected("a type");
    advance();
    variable.type = *type;
    variable.bytes = type->width() / 8;
    if (!variable.alignment)
      variable.alignment = variable.bytes;
    // What follows describes the memory that a parameter points to.
    if (accept(".ptr")) {
      accept(".global");
      if (accept(".align"))
        parseInteger();
    }
    return variable;
  }

  Variable parseDeclarator(Variable variable) {
    variable.name = parseName();
    if (accept("<")) {
      variable.registers = parseInteger();
      expect(">");
    }
    while (accept("[")) {
      variable.bytes *= token == "]" ? 0 : parseInteger();
      expect("]");
    }
    if (accept("="))
      parseInitializer(variable);
    return variable;
  }

  void parseInitializer(Variable &variable) {
    if (variable.space != Space::Global && variable.space != Space::Const)
      rejectLine(line, variable.name, " cannot have an initializer");
    bool isList = accept("{");
    do {
      std::optional<uint64_t> bits = literalBits(parseLiteral(), variable.type);
      if (!bits)
        rejectLine(line, "a value of ", variable.name, " has the wrong type");
      for (int shift = 0; shift < variable.type.width(); shift += 8)
        variable.initialBytes.push_back(uint8_t(*bits >> shift));
    } while (isList && accept(","));
    if (isList)
      expect("}");
    if (variable.initialBytes.size() > variable.bytes)
      rejectLine(line, variable.name, " has too many values");
  }

  std::vector<Variable> parseParameters() {
    std::vector<Variable> parameters;
    if (!accept("(") || accept(")"))
      return parameters;
    do {
      if (token != ".param")
        unexpected(".param");
      parameters.push_back(parseDeclarator(parseQualifiers()));
    } while (accept(","));
    expect(")");
    return parameters;
  }

  std::vector<uint64_t> parseBlockSize() {
    std::vector<uint64_t> sizes;
    do
      sizes.push_back(parseInteger());
    while (sizes.size() < 3 && accept(","));
    sizes.resize(3, 1);
    return sizes;
  }

  bool acceptPragma() {
    if (!accept(".pragma"))
      return false;
    if (!token.starts_with('"'))
      unexpected("a string");
    advance();
    expect(";");
    return true;
  }

  void parseInstructionOrLabel(Statement &statement) {
    if (accept("@"))
      statement.guard = parseOperand();
    statement.name = parseName();
    if (accept(":"))
      statement.form = accept(".branchtargets") ? Statement::BranchTargets
                                                : Statement::Label;
    if (statement.form != Statement::Label)
      statement.operands = parseOperands(";");
  }

  void parseBody(std::vector<Statement> &body) {
    int depth = 0;
    do {
      if (acceptPragma())
        continue;
      Statement statement;
      statement.line = line;
      if (token == "{" || token == "}") {
        statement.form = advance() == "{" ? Statement::Open : Statement::Close;
        depth += statement.form == Statement::Open ? 1 : -1;
      } else if (isAtSpace()) {
        statement.form = Statement::Declaration;
        Variable qualifiers = parseQualifiers();
        statement.variable = parseDeclarator(qualifiers);
        while (accept(",")) {
          body.push_back(statement);
          statement.variable = parseDeclarator(qualifiers);
        }
        expect(";");
      } else {
        parseInstructionOrLabel(statement);
      }
      body.push_back(std::move(statement));
    } while (depth > 0);
  }

  void parseFunction(bool isExternal) {
    FunctionSyntax function;
    function.isKernel = advance() == ".entry";
    if (!function.isKernel)
      function.results = parseParameters();
    function.name = parseName();
    if (isExternal)
      rejectLine(line, "unresolved .extern .func ", function.name);
    function.parameters = parseParameters();
    while (token != "{") {
      if (accept(";"))
        return;
      if (accept(".maxntid"))
        function.mostThreads = parseBlockSize();
      else if (accept(".reqntid"))
        function.requiredThreads = parseBlockSize();
      else if (accept(".minnctapersm") || accept(".maxnreg"))
        parseInteger();
      else if (!accept(".noreturn") && !acceptPragma())
        unexpected("{");
    }
    if (!function.mostThreads.empty() && !function.requiredThreads.empty())
      rejectLine(line, ".maxntid and .reqntid exclude each other");
    for (const FunctionSyntax &other : module.functions)
      if (other.name == function.name)
        rejectLine(line, function.name, " is defined twice");
    parseBody(function.body);
    module.functions.push_back(std::move(function));
  }

  void parseTopLevel() {
    if (acceptPragma())
      return;
    bool isExternal = accept(".extern");
    if (!accept(".visible"))
      accept(".weak");
    if (token == ".entry" || token == ".func")
      return parseFunction(isExternal);
    Variable variable = parseDeclarator(parseQualifiers());
    variable.isExternal = isExternal;
    if (variable.space != Space::Shared && isExternal)
      rejectLine(line, "unresolved .extern variable ", variable.name);
    if (variable.space != Space::Shared && variable.space != Space::Global &&
        variable.space != Space::Const)
      rejectLine(line, variable.name, " must be inside a function");
    expect(";");
    module.variables.push_back(std::move(variable));
  }

  void parseHeader() {
    expect(".version");
    if (token.size() != 3 || token[1] != '.')
      unexpected("a version");
    module.version = int(toInteger(token.substr(0, 1), 10) * 10 +
                         toInteger(token.substr(2), 10));
    advance();
    expect(".target");
    if (!token.starts_with("sm_"))
      unexpected("a target");
    module.target = int(toInteger(token.substr(3), 10));
    advance();
    expect(".address_size");
    expect("64");
  }

  std::string_view rest, token;
  int line = 1;
  ModuleSyntax module;
};

} // namespace

ModuleSyntax parseModule(std::string_view text) { return Parser(text).parse(); }

} // namespace cuda_double
