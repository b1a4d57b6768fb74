#include "Decoder.h"
#include "Lanes.h"

#include <algorithm>

namespace cuda_double {

uint64_t Layout::add(const Variable &variable) {
  uint64_t alignment = std::max<uint64_t>(variable.alignment, 1);
  if (variable.bytes + alignment > 1 << (kSegmentShift - 1))
    fail(Result::InvalidPtx, variable.name, " is too large");
  uint64_t address = ((segments.size() + 1) << kSegmentShift) + alignment;
  bytes = (bytes + alignment - 1) / alignment * alignment;
  segments.push_back({variable.name, address, variable.bytes, bytes});
  bytes += variable.bytes;
  return address;
}

static Storage storageOf(Type type) {
  return type == kPredicate   ? Storage::Predicate
         : type.width() == 64 ? Storage::Wide
                              : Storage::Narrow;
}

Decoder::Decoder(const ModuleSyntax &module,
                 const std::vector<uint64_t> &variableAddresses)
    : module(module) {
  Variable dynamic;
  dynamic.name = "dynamic shared memory";
  dynamic.alignment = 16;
  for (const Variable &variable : module.variables)
    if (variable.isExternal)
      dynamic.alignment = std::max(dynamic.alignment, variable.alignment);
  uint64_t dynamicAddress = kernel.shared.add(dynamic);

  for (size_t i = 0; i < module.variables.size(); ++i) {
    const Variable &variable = module.variables[i];
    Symbol symbol{variable.space, variable.type, variableAddresses[i], {}};
    if (variable.isExternal)
      symbol.position = dynamicAddress;
    else if (variable.space == Space::Shared)
      symbol.unplaced = &variable;
    globals[variable.name] = symbol;
  }
}

Kernel Decoder::decode(const FunctionSyntax &function) {
  kernel.name = function.name;
  kernel.mostThreads = function.mostThreads;
  kernel.requiredThreads = function.requiredThreads;
  Scope parameters;
  Space space = function.isKernel ? Space::Param : Space::Local;
  Layout &layout = function.isKernel ? kernel.parameters : kernel.local;
  for (auto *list : {&function.parameters, &function.results})
    for (const Variable &each : *list)
      parameters[each.name] = {space, each.type, layout.add(each), {}};
  decodeFunction(function, std::move(parameters));
  next = {};
  next.line = function.body.back().line;
  emit(nullptr, Flow::Return);

  constexpr uint64_t kMostParameterBytes = 4096, kMostStaticShared = 48 << 10;
  if (kernel.parameters.bytes > kMostParameterBytes)
    rejectLine(function.body[0].line, function.name, " has ",
               kernel.parameters.bytes, " bytes of parameters, over ",
               kMostParameterBytes);
  if (kernel.shared.bytes > kMostStaticShared)
    rejectLine(function.body[0].line, function.name, " has ",
               kernel.shared.bytes, " bytes of static shared memory, over ",
               kMostStaticShared);
  kernel.shared.bytes = (kernel.shared.bytes + 15) / 16 * 16;
  kernel.shared.segments[0].offset = kernel.shared.bytes;
  assignRows(kernel, registers);
  return std::move(kernel);
}

Kernel decodeKernel(const ModuleSyntax &module, const FunctionSyntax &function,
                    const std::vector<uint64_t> &variableAddresses) {
  return Decoder(module, variableAddresses).decode(function);
}

void Decoder::decodeFunction(const FunctionSyntax &function, Scope parameters) {
  frames.push_back({&function, {std::move(parameters)}, {}, {}, {}});
  for (const Statement &each : function.body) {
    statement = &each;
    Frame &frame = frames.back();
    switch (each.form) {
    case Statement::Instruction:
      decodeInstruction();
      break;
    case Statement::Label:
      if (!frame.labels.emplace(each.name, kernel.code.size()).second)
        rejectLine(each.line, each.name, " is defined twice");
      break;
    case Statement::BranchTargets:
      frame.tables[each.name] = &each;
      break;
    case Statement::Declaration:
      declare(each.variable);
      break;
    case Statement::Open:
      frame.scopes.emplace_back();
      break;
    case Statement::Close:
      frame.scopes.pop_back();
      break;
    }
  }
  resolveBranches();
  frames.pop_back();
}

void Decoder::decodeInstruction() {
  static const OpcodeTable &table = *[] {
    auto *opcodes = new OpcodeTable;
    addIntegerOpcodes(*opcodes);
    addFloatOpcodes(*opcodes);
    addMoveOpcodes(*opcodes);
    addMemoryOpcodes(*opcodes);
    addControlOpcodes(*opcodes);
    return opcodes;
  }();

  std::string_view rest = statement->name;
  std::string opcode(rest.substr(0, rest.find('.')));
  modifiers.clear();
  for (size_t dot; (dot = rest.find('.')) != rest.npos;) {
    rest.remove_prefix(dot + 1);
    modifiers.push_back(rest.substr(0, rest.find('.')));
  }
  // Arithmetic on floats is listed apart, as in "add.f".
  std::optional<Type> last = findType(rest);
  auto found =
      last && last->isFloat() ? table.find(opcode + ".f") : table.end();
  if (found == table.end())
    found = table.find(opcode);
  if (found == table.end())
    rejectLine(statement->line, "unknown instruction ", statement->name);

  next = {};
  next.line = statement->line;
  if (statement->guard) {
    next.guard = slotOf(lookUp(statement->guard->name), kPredicate, false);
    next.isGuarded = true;
    next.isGuardNegated = statement->guard->isNegated;
  }
  found->second(*this);
}

void Decoder::resolveBranches() {
  Frame &frame = frames.back();
  frame.labels[""] = uint32_t(kernel.code.size());
  for (auto [position, name] : frame.branches) {
    Instruction &branch = kernel.code[position];
    auto find = [&](auto &map, std::string_view label) {
      auto found = map.find(label);
      if (found == map.end())
        rejectLine(branch.line, "unknown label ", label);
      return found->second;
    };
    if (branch.flow == Flow::Branch) {
      branch.immediate = find(frame.labels, name);
      continue;
    }
    branch.immediate = kernel.branchTables.size();
    std::vector<uint32_t> &targets = kernel.branchTables.emplace_back();
    for (const Operand &label : find(frame.tables, name)->operands)
      targets.push_back(find(frame.labels, label.name));
  }
}

void Decoder::emitBranch(const Operand &label) {
  if (label.form != Operand::Name)
    reject("expected a label");
  frames.back().branches.emplace_back(kernel.code.size(), label.name);
  emit(nullptr, Flow::Branch);
}

void Decoder::emitIndexedBranch(const Operand &table) {
  frames.back().branches.emplace_back(kernel.code.size(), table.name);
  emit(nullptr, Flow::IndexedBranch);
}

void Decoder::emitReturn() {
  if (frames.size() == 1)
    return emit(nullptr, Flow::Return);
  emitBranch({});
}

void Decoder::inlineCall(std::string_view callee,
                         const std::vector<Operand> &results,
                         const std::vector<Operand> &arguments) {
  auto function =
      std::ranges::find(module.functions, callee, &FunctionSyntax::name);
  if (function == module.functions.end() || function->isKernel)
    reject("unknown function ", callee);
  for (const Frame &frame : frames)
    if (frame.function == &*function)
      reject("recursion of ", callee);
  require(modifiers.empty() && !next.isGuarded);

  Scope parameters;
  auto bind = [&](const std::vector<Variable> &formals,
                  const std::vector<Operand> &actuals) {
    if (formals.size() != actuals.size())
      reject("wrong number of parameters for ", callee);
    for (size_t i = 0; i < formals.size(); ++i) {
      Symbol actual = lookUp(actuals[i].name);
      if (actual.space != Space::Local)
        reject(actuals[i].name, " is not a parameter of the call");
      parameters[formals[i].name] = actual;
    }
  };
  bind(function->results, results);
  bind(function->parameters, arguments);
  decodeFunction(*function, std::move(parameters));
}

uint64_t Decoder::addRegisters(Type type, uint64_t count) {
  registers.resize(registers.size() + count, storageOf(type));
  return registers.size() - count;
}

void Decoder::declare(const Variable &variable) {
  Symbol symbol{variable.space, variable.type, 0, variable.registers};
  switch (variable.space) {
  case Space::Register:
    symbol.position =
        addRegisters(variable.type, variable.registers.value_or(1));
    break;
  case Space::Shared:
    // A function that is inlined twice has one copy.
    for (const Segment &segment : kernel.shared.segments)
      if (segment.name.data() == variable.name.data())
        symbol.position = segment.address;
    if (!symbol.position)
      symbol.position = kernel.shared.add(variable);
    break;
  case Space::Param:
  case Space::Local:
    symbol.space = Space::Local;
    symbol.position = kernel.local.add(variable);
    break;
  default:
    rejectLine(statement->line, variable.name, " must be outside functions");
  }
  if (!frames.back().scopes.back().emplace(variable.name, symbol).second)
    rejectLine(statement->line, variable.name, " is defined twice");
}

std::optional<Decoder::Symbol>
Decoder::findSpecialRegister(std::string_view name) {
  // In the order of `SpecialRegister::Name`.
  static constexpr std::string_view kNames[] = {
      "%tid", "%ntid", "%ctaid", "%nctaid", "%laneid", "%dynamic_smem_size"};
  for (int i = 0; i < int(std::size(kNames)); ++i) {
    bool hasAxis = i < SpecialRegister::Lane;
    for (int axis = 0; axis < 3; ++axis) {
      if (name != join(kNames[i], hasAxis ? std::string{'.', "xyz"[axis]} : ""))
        continue;
      Symbol symbol{Space::Register, kB32, addRegisters(kB32), {}};
      kernel.specialRegisters.push_back(
          {SpecialRegister::Name(i), axis, Slot(symbol.position * 2)});
      return globals[name] = symbol;
    }
  }
  return std::nullopt;
}

Decoder::Symbol Decoder::lookUp(std::string_view name) {
  std::string_view stem =
      name.substr(0, name.find_last_not_of("0123456789") + 1);
  uint64_t number = 0;
  for (char digit : name.substr(stem.size()))
    number = number * 10 + (digit - '0');

  std::vector<Scope> &scopes = frames.back().scopes;
  for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
    auto found = scope->find(stem);
    if (found != scope->end() && stem != name &&
        number < found->second.registers.value_or(0)) {
      Symbol symbol = found->second;
      symbol.position += number;
      return symbol;
    }
    found = scope->find(name);
    if (found != scope->end() && !found->second.registers)
      return found->second;
  }
  if (auto found = globals.find(name); found != globals.end()) {
    Symbol &symbol = found->second;
    if (symbol.unplaced)
      symbol.position = kernel.shared.add(*symbol.unplaced);
    symbol.unplaced = nullptr;
    return symbol;
  }
  if (std::optional<Symbol> special = findSpecialRegister(name))
    return *special;
  reject("unknown name '", name, "'");
}

bool Decoder::take(std::string_view modifier) {
  auto found = std::find(modifiers.begin(), modifiers.end(), modifier);
  if (found == modifiers.end())
    return false;
  modifiers.erase(found);
  return true;
}

int Decoder::takeOneOf(std::initializer_list<std::string_view> choices) {
  for (const std::string_view &choice : choices)
    if (take(choice))
      return int(&choice - choices.begin());
  return -1;
}

int Decoder::takeRequired(std::initializer_list<std::string_view> choices) {
  int choice = takeOneOf(choices);
  if (choice < 0)
    reject("expected a modifier such as .", *choices.begin());
  return choice;
}

Type Decoder::takeType() {
  for (std::string_view modifier : modifiers)
    if (std::optional<Type> type = findType(modifier); type && take(modifier))
      return *type;
  reject("expected a type");
}

Space Decoder::takeSpace() {
  if (take("shared::cta"))
    return Space::Shared;
  for (std::string_view modifier : modifiers) {
    std::optional<Space> space = findSpace(modifier);
    if (space && space != Space::Register && take(modifier))
      return *space;
  }
  return Space::Generic;
}

bool Decoder::takeRounding() {
  int mode = takeOneOf({"rn", "rz", "rm", "rp"});
  next.modifiers.rounding = Rounding(std::max(mode, 0));
  return mode >= 0;
}

const std::vector<Operand> &Decoder::operands(size_t count) const {
  if (operands().size() != count)
    reject("expected ", count, " operands");
  return operands();
}

Slot Decoder::slotOf(const Symbol &symbol, Type type, bool mayBeWider) const {
  if (symbol.space != Space::Register)
    reject("expected a register");
  int width = symbol.type.width();
  if (width != type.width() && !(mayBeWider && width > type.width()))
    reject("a register has ", width, " bits instead of ", type.width());
  return Slot(symbol.position * 2);
}

Instruction Decoder::makeUnary(Handler handler, Slot result,
                               Slot source) const {
  Instruction unary = next;
  unary.run = handler;
  unary.operands[0] = result;
  unary.operands[1] = source;
  unary.resultCount = 1;
  unary.operandCount = 2;
  return unary;
}

Slot Decoder::emitTemporary(Handler handler, Type type, Slot source) {
  Slot result = Slot(addRegisters(type) * 2);
  kernel.code.push_back(makeUnary(handler, result, source));
  return result;
}

constexpr Handler kTruncate = lanewise<+[](uint64_t a) { return uint32_t(a); }>;
constexpr Handler kZeroExtend =
    lanewise<+[](uint32_t a) { return uint64_t(a); }>;
constexpr Handler kSignExtend = lanewise<+[](int32_t a) { return int64_t(a); }>;

void Decoder::addResult(const Operand &operand, Type type, bool mayBeWider) {
  if (operand.form != Operand::Name || operand.isNegated || operand.value)
    reject("expected a register");
  Symbol symbol = operand.name == "_"
                      ? Symbol{Space::Register, type, addRegisters(type), {}}
                      : lookUp(operand.name);
  Slot slot = slotOf(symbol, type, mayBeWider);
  if (storageOf(symbol.type) != storageOf(type)) {
    Slot narrow = Slot(addRegisters(type) * 2);
    widenings.push_back(
        makeUnary(type.isSigned() ? kSignExtend : kZeroExtend, slot, narrow));
    slot = narrow;
  }
  next.operands[next.operandCount++] = slot;
  ++next.resultCount;
}

void Decoder::addSource(const Operand &operand, Type type, bool mayBeWider) {
  if (std::optional<uint64_t> bits = literalBits(operand, type))
    return addConstant(*bits, type);
  if (operand.form != Operand::Name)
    reject("an operand has the wrong form");
  Symbol symbol = lookUp(operand.name);
  if (symbol.space != Space::Register) {
    require(!type.isFloat() &&
            type.bits >= (symbol.space == Space::Shared ? 32 : 64));
    return addConstant(symbol.position + operand.value, type);
  }
  Slot slot = slotOf(symbol, type, mayBeWider);
  require(!operand.value && (!operand.isNegated || type == kPredicate));
  if (operand.isNegated)
    slot = emitTemporary(onMasks<+[](Mask a) { return ~a; }>, type, slot);
  if (storageOf(symbol.type) != storageOf(type))
    slot = emitTemporary(kTruncate, type, slot);
  next.operands[next.operandCount++] = slot;
}

void Decoder::addConstant(uint64_t bits, Type type) {
  Storage storage = storageOf(type);
  if (storage == Storage::Predicate)
    bits = bits ? kAllLanes : 0;
  std::vector<Row> &rows = kernel.constants;
  auto [found, isNew] = constants.try_emplace(
      {bits, storage}, Slot(rows.size() * sizeof(Row) + kConstantSlot));
  if (isNew) {
    bool isWide = storage == Storage::Wide;
    Row row;
    for (int lane = 0; lane < kLanes; ++lane)
      row.lanes[lane] = uint32_t(isWide && lane % 2 ? bits >> 32 : bits);
    rows.insert(rows.end(), isWide ? 2 : 1, row);
  }
  next.operands[next.operandCount++] = found->second;
}

void Decoder::addAddress(const Operand &operand, Space space) {
  if (operand.form != Operand::Address)
    reject("expected an address");
  next.immediate = operand.value;
  next.modifiers.space = space;
  if (operand.name.empty())
    return addConstant(0, kB64);
  Symbol symbol = lookUp(operand.name);
  if (symbol.space == Space::Register) {
    bool isShort = symbol.type.width() == 32 && windowOf(space);
    Slot slot = slotOf(symbol, isShort ? kB32 : kB64, false);
    if (isShort)
      slot = emitTemporary(kZeroExtend, kB64, slot);
    next.operands[next.operandCount++] = slot;
    return;
  }
  // The parameters of a call are kept in local memory.
  bool isOfCall = space == Space::Param && symbol.space == Space::Local;
  if (space != symbol.space && space != Space::Generic && !isOfCall)
    reject(operand.name, " is in another space");
  next.modifiers.space = symbol.space;
  addConstant(symbol.position, kB64);
}

void Decoder::emit(Handler handler, Flow flow) {
  if (!modifiers.empty())
    reject("unknown modifier .", modifiers[0]);
  next.run = handler;
  next.flow = flow;
  kernel.code.push_back(next);
  kernel.code.insert(kernel.code.end(), widenings.begin(), widenings.end());
  widenings.clear();
}

void Decoder::emit(Handler handler, std::initializer_list<Type> types) {
  const std::vector<Operand> &all = operands(types.size());
  addResult(all[0], types.begin()[0]);
  for (size_t i = 1; i < all.size(); ++i)
    addSource(all[i], types.begin()[i]);
  emit(handler);
}

} // namespace cuda_double
