#include "CppWrapper.h"

#include "Interface.h"
#include "Target/Objects/Identifiers.h"
#include "Target/Objects/ObjectLayout.h"
#include "rnnexport/Runtime/Embedded.h"
#include "rnnexport/Runtime/ModelDescriptor.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::rnnexport {

using llvm::formatv;
using llvm::StringRef;

namespace {

/// A tensor as C++ names it.
struct Spelled {
  std::string identifier;
  StringRef element;
  /// Its `rnnexport_port`.
  std::string port;
  std::string description;
  bool isMutated, isStatic;
};
using SpelledList = std::vector<Spelled>;

/// Prints the members that depend on the signature.
class MemberPrinter {
public:
  MemberPrinter(llvm::raw_ostream &out, StringRef model)
      : out(out), model(model) {}

  void printCall(const bindings::Call &call, bool isPlain);
  void printState(llvm::ArrayRef<bindings::Tensor> tensors);

private:
  /// A function of the class, which wraps one of the C interface.
  struct Function {
    std::string name, wrapped;
    /// Empty if it gives only a status.
    std::string result;
    /// Null if the C function has no such array.
    const SpelledList *inputs = nullptr, *outputs = nullptr;
    /// Whether inputs may be null, and are left as they are.
    bool isTrial = false;
    bool takesBuffers = true;
  };

  std::string apartFromC(std::string identifier) const;
  SpelledList spell(StringRef prefix,
                    llvm::ArrayRef<bindings::Tensor> tensors) const;
  void printResult(StringRef type, const SpelledList &tensors);
  void printParameters(const Function &function);
  void printFunction(const Function &function);

  llvm::raw_ostream &out;
  StringRef model;
};

} // namespace

/// In a model called "output", `output_frame` may be a macro.
std::string MemberPrinter::apartFromC(std::string identifier) const {
  if (StringRef(identifier).starts_with((model + "_").str()))
    identifier += '_';
  return identifier;
}

SpelledList
MemberPrinter::spell(StringRef prefix,
                     llvm::ArrayRef<bindings::Tensor> tensors) const {
  using model_runtime::abi::kElementTypes;
  // By rnnexport_dtype.
  static constexpr StringRef kElements[] = {
      "",        "uint8_t",  "int8_t",   "int16_t",  "int32_t",  "int64_t",
      "uint8_t", "uint16_t", "uint32_t", "uint64_t", "uint16_t", "uint16_t",
      "float",   "double",   "float",    "double"};
  static_assert(std::size(kElements) == std::size(kElementTypes));
  Identifiers taken;
  SpelledList list;
  for (const bindings::Tensor &tensor : tensors) {
    std::string port = "rnnexport_port<RNNEXPORT_" +
                       StringRef(kElementTypes[tensor.dtype].name).upper();
    for (std::optional<int64_t> size : tensor.shape)
      port += ", " + std::to_string(size.value_or(-1));
    list.push_back({apartFromC(taken.fresh(prefix.str(), tensor.name)),
                    kElements[tensor.dtype], port + ">", tensor.describe(),
                    tensor.isMutated,
                    !llvm::is_contained(tensor.shape, std::nullopt)});
  }
  return list;
}

void MemberPrinter::printResult(StringRef type, const SpelledList &tensors) {
  out << "  struct [[nodiscard]] " << type
      << " {\n    rnnexport_status status;\n";
  for (const Spelled &tensor : tensors)
    out << formatv("    rnnexport_span<const {0}> {1}; /* {2} */\n",
                   tensor.element, tensor.identifier, tensor.description);
  out << "    explicit operator bool() const { return status == RNNEXPORT_OK; "
         "}\n  };\n";
}

void MemberPrinter::printParameters(const Function &function) {
  llvm::ListSeparator comma(",");
  auto print = [&](const Spelled &tensor, bool isWritten, bool isOptional) {
    out << comma
        << formatv("\n      const rnnexport_span<{0}{1}> &{2}{3}",
                   isWritten ? "" : "const ", tensor.element, tensor.identifier,
                   isOptional ? " = {}" : "");
  };
  if (function.inputs) {
    // A trial needs to be told only of the inputs up to the last dynamic one.
    llvm::ArrayRef<Spelled> inputs = *function.inputs;
    size_t required = inputs.size();
    while (function.isTrial && required > 0 && inputs[required - 1].isStatic)
      --required;
    for (auto [index, input] : llvm::enumerate(inputs))
      print(input, input.isMutated && !function.isTrial, index >= required);
  }
  if (function.outputs && function.takesBuffers)
    for (const Spelled &output : *function.outputs)
      print(output, /*isWritten=*/true, /*isOptional=*/true);
}

void MemberPrinter::printFunction(const Function &function) {
  bool hasResult = !function.result.empty();
  out << "  "
      << (hasResult ? function.result : "[[nodiscard]] rnnexport_status") << " "
      << function.name << "(";
  printParameters(function);
  out << ") {\n";
  std::string arguments = "stream_";
  auto declare = [&](const SpelledList *tensors, StringRef array) {
    if (!tensors)
      return llvm::ArrayRef<Spelled>();
    out << formatv("    rnnexport_tensor {0}[{1}] = {{};\n", array,
                   std::max<size_t>(tensors->size(), 1));
    arguments += (", " + array).str();
    return llvm::ArrayRef(*tensors);
  };
  llvm::ArrayRef<Spelled> inputs = declare(function.inputs, "inputs");
  llvm::ArrayRef<Spelled> outputs = declare(function.outputs, "outputs");
  if (function.takesBuffers)
    for (auto [index, output] : llvm::enumerate(outputs))
      out << formatv("    {0}::lend(outputs[{1}], {2});\n", output.port, index,
                     output.identifier);

  if (hasResult)
    out << "    " << function.result << " result = {};\n";
  for (auto [index, input] : llvm::enumerate(inputs))
    out << formatv("    if (!{0}::bind(inputs[{1}], {2}, {3}))\n"
                   "      return refuse({5}\"{2} is {4}: give it the length "
                   "for that, or a shape\");\n",
                   input.port, index, input.identifier, function.isTrial,
                   input.description, hasResult ? "result, " : "");
  out << formatv("    {3} noted({0}_{1}({2}));\n", model, function.wrapped,
                 arguments, hasResult ? "result.status =" : "return");
  if (hasResult) {
    out << "    if (!result)\n      return result;\n";
    for (auto [index, output] : llvm::enumerate(outputs))
      out << formatv("    {0}::view(result.{1}, outputs[{2}]);\n", output.port,
                     output.identifier, index);
    out << "    return result;\n";
  }
  out << "  }\n";
}

/// `isPlain` gives the functions no suffix.
void MemberPrinter::printCall(const bindings::Call &call, bool isPlain) {
  auto named = [&](StringRef stem) {
    return isPlain ? stem.str() : apartFromC((stem + "_" + call.symbol).str());
  };
  std::string prefix = isPlain ? "" : call.symbol + "_";
  SpelledList inputs = spell("input_", call.inputs),
              outputs = spell("output_", call.outputs);
  std::string result = named("Result");
  printResult(result, outputs);
  printFunction({named("run"), prefix + "run", result, &inputs, &outputs});
  printFunction({named("reserve"), prefix + "reserve", "", &inputs, nullptr,
                 /*isTrial=*/true});
  if (!call.flushSymbol.empty())
    printFunction(
        {named("flush"), call.flushSymbol, result, nullptr, &outputs});
  out << "\n";
}

void MemberPrinter::printState(llvm::ArrayRef<bindings::Tensor> tensors) {
  SpelledList state = spell("state_", tensors);
  printResult("State", state);
  printFunction({"get_state", "get_state", "State", nullptr, &state,
                 /*isTrial=*/false, /*takesBuffers=*/false});
  printFunction({"set_state", "set_state", "", &state});
  out << "\n";
}

llvm::Expected<std::string> withCppWrapper(StringRef header, StringRef name,
                                           StringRef signature) {
  auto interface = bindings::Interface::parse(signature);
  if (!interface)
    return interface.takeError();
  std::string text;
  llvm::raw_string_ostream out(text);
  auto printNamed = [&](StringRef part) {
    llvm::interleave(llvm::split(part, kNamePlaceholder), out, name);
  };
  auto [before, after] =
      StringRef(embedded::cppWrapper).split("/* MODELMEMBERS */\n");
  size_t lastLine = header.rtrim().rfind('\n') + 1;
  out << header.take_front(lastLine);
  printNamed(before);
  MemberPrinter members(out, name);
  members.printCall(interface->calls.front(), /*isPlain=*/true);
  for (const bindings::Call &call : interface->calls)
    if (!call.symbol.empty())
      members.printCall(call, /*isPlain=*/false);
  members.printState(interface->state);
  printNamed(after);
  out << header.drop_front(lastLine);
  return text;
}

} // namespace mlir::rnnexport
