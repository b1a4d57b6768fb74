#include "Header.h"

#include "Target/Bindings/CppWrapper.h"
#include "Target/Objects/Identifiers.h"
#include "Target/Objects/ObjectLayout.h"
#include "rnnexport/Runtime/Embedded.h"
#include "rnnexport/Runtime/ModelDescriptor.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/Regex.h"

namespace mlir::rnnexport {

namespace json = llvm::json;
using llvm::StringRef;

/// Drops whatever could end a comment, or form a trigraph or a line splice.
static std::string inert(std::optional<StringRef> text) {
  std::string safe = text.value_or("").str();
  for (char &letter : safe)
    if (!llvm::isAlnum(letter) && !StringRef(" _.,:+-[]()'").contains(letter))
      letter = '_';
  return safe;
}

static void printSize(llvm::raw_ostream &out, const json::Value &size) {
  if (std::optional<int64_t> fixed = size.getAsInteger())
    out << *fixed;
  else
    out << (size.getAsNull() ? "?" : inert(size.getAsString()));
}

static bool printTensors(llvm::raw_ostream &out, StringRef title,
                         const json::Array *tensors) {
  if (!tensors)
    return false;
  out << " *\n * " << title << (tensors->empty() ? ": none\n" : ":\n");
  for (auto [index, entry] : llvm::enumerate(*tensors)) {
    const json::Object *tensor = entry.getAsObject();
    if (!tensor || !tensor->getArray("shape"))
      return false;
    out << " *   " << index << "  " << inert(tensor->getString("name")) << ": "
        << inert(tensor->getString("dtype")) << " [";
    llvm::interleaveComma(
        *tensor->getArray("shape"), out,
        [&](const json::Value &size) { printSize(out, size); });
    out << (tensor->get("mutated") ? "], updated in place\n" : "]\n");
  }
  return true;
}

static std::string replaceAll(StringRef text, StringRef from, StringRef to) {
  llvm::SmallVector<StringRef> pieces;
  text.split(pieces, from);
  return llvm::join(pieces, to);
}

/// The interface, with only those of its optional parts that the model has.
static std::string interfaceFor(bool isForCuda, bool hasHeap) {
  std::string text(embedded::cInterface);
  for (const auto &[part, isKept] :
       {std::pair<std::string, bool>("CUDA", isForCuda),
        {"CPU", !isForCuda},
        {"HEAP", hasHeap}}) {
    auto [before, rest] = StringRef(text).split("/* BEGIN" + part + " */\n");
    auto [inside, after] = rest.split("/* END" + part + " */\n");
    text = (before + (isKept ? inside : "") + after).str();
  }
  return text;
}

static void printMemory(llvm::raw_ostream &out, StringRef name,
                        const json::Object &whole, bool hasHeap) {
  auto define = [&](StringRef what, std::optional<int64_t> value) {
    out << "#define " << name << "_" << what << " " << value.value_or(0)
        << "\n";
  };
  const json::Object *memory = whole.getObject("memory");
  if (memory) {
    out << "\n/* All the memory that a stream takes, which it does when it is "
           "made: this\n * many bytes, and this many more for each thread of "
           "its limit. */\n";
    define("memory_bytes", memory->getInteger("bytes"));
    define("memory_bytes_per_thread", memory->getInteger("bytes_per_thread"));
  }
  if (std::optional<int64_t> least = whole.getInteger("least_memory_bytes")) {
    out << "\n/* What create_in needs. ";
    if (memory)
      out << "It is enough for every call. */\n";
    else if (!whole.getBoolean("needs_working_memory").value_or(true))
      out << "It is enough for a run of any size, if you give\n * the outputs "
             "their buffers. */\n";
    else
      out << "Tensors whose sizes change take what it is given\n * beyond "
             "that, and memory_peak tells how much that was. */\n";
    define("least_memory_bytes", least);
    define("memory_alignment", whole.getInteger("memory_alignment"));
  }
  out << "\n/* Whether there are create and clone. */\n";
  define("has_heap", hasHeap);
}

/// The bytes of one step of a tensor, if its other sizes are static.
static std::optional<int64_t> bytesPerStep(const json::Object &tensor,
                                           int64_t timeAxis) {
  const auto *type =
      llvm::find_if(model_runtime::abi::kElementTypes, [&](const auto &each) {
        return tensor.getString("dtype") == each.name;
      });
  if (type == std::end(model_runtime::abi::kElementTypes))
    return std::nullopt;
  int64_t bytes = type->bytes;
  for (auto [axis, size] : llvm::enumerate(*tensor.getArray("shape")))
    if (std::optional<int64_t> fixed = size.getAsInteger();
        int64_t(axis) != timeAxis &&
        (!fixed || llvm::MulOverflow(bytes, *fixed, bytes)))
      return std::nullopt;
  return bytes;
}

/// `frame` is that of the stream for an output, and nothing for an input.
static void printTime(llvm::raw_ostream &out, const std::string &stem,
                      const json::Object &tensor,
                      std::optional<int64_t> frame) {
  const json::Object *time = tensor.getObject("time");
  if (!time)
    return;
  int64_t axis = time->getInteger("axis").value_or(0),
          steps = time->getInteger("steps").value_or(-1);
  out << "#define " << stem << "_time_axis " << axis << "\n";
  if (steps < 0)
    return;
  out << "#define " << stem << "_steps_per_frame " << steps << "\n";
  if (!frame)
    return;
  out << llvm::formatv(
      "#define {0}_most_steps(steps) (((steps) + {1}) / {2} * {3} + {4})\n",
      stem, *frame - 1, *frame, steps, time->getInteger("spare").value_or(0));
  if (std::optional<int64_t> bytes = bytesPerStep(tensor, axis))
    out << llvm::formatv("#define {0}_most_bytes(steps) "
                         "((size_t){0}_most_steps(steps) * {1})\n",
                         stem, *bytes);
}

/// Each tensor's position and static sizes. `printTensors` has checked them.
static void printConstants(llvm::raw_ostream &out, const std::string &prefix,
                           const json::Array &tensors,
                           std::optional<int64_t> frame, Identifiers &taken) {
  for (auto [index, entry] : llvm::enumerate(tensors)) {
    const json::Object &tensor = *entry.getAsObject();
    std::string stem =
        taken.fresh(prefix, tensor.getString("name").value_or(""));
    out << "#define " << stem << "_index " << index << "\n";
    for (auto [axis, size] : llvm::enumerate(*tensor.getArray("shape")))
      if (std::optional<int64_t> fixed = size.getAsInteger())
        out << "#define " << stem << "_size_" << axis << " " << *fixed << "\n";
    printTime(out, stem, tensor, frame);
  }
}

/// Ends an open comment with a list of each kind of tensor, and then gives
/// their counts and constants.
static bool printKinds(llvm::raw_ostream &out, const std::string &prefix,
                       const json::Object &call, bool hasState,
                       Identifiers &taken) {
  struct Kind {
    StringRef title, key, word;
  };
  static constexpr Kind kKinds[] = {{"Inputs", "inputs", "input"},
                                    {"Outputs", "outputs", "output"},
                                    {"State", "state", "state"}};
  llvm::ArrayRef<Kind> kinds =
      llvm::ArrayRef(kKinds).drop_back(hasState ? 0 : 1);
  for (const Kind &kind : kinds)
    if (!printTensors(out, kind.title, call.getArray(kind.key)))
      return false;
  out << " */\nenum {\n";
  llvm::ListSeparator comma(",\n");
  for (const Kind &kind : kinds)
    out << comma << "  " << prefix << "_" << kind.word
        << "_count = " << call.getArray(kind.key)->size();
  out << "\n};\n";
  std::optional<int64_t> frame;
  if (const json::Object *stream = call.getObject("stream")) {
    frame = std::max<int64_t>(stream->getInteger("frame").value_or(1), 1);
    out << "/* Each run takes the next chunk of a recording along "
        << inert(stream->getString("axis"))
        << ", of any length.\n * An output waits for at most lookahead steps, "
           "and all rates repeat after a\n * frame. most_steps and most_bytes "
           "bound an output for a chunk of that many\n * steps. With 0, they "
           "bound that of a flush. */\n#define "
        << prefix << "_lookahead "
        << stream->getInteger("lookahead").value_or(0) << "\n#define " << prefix
        << "_frame " << *frame << "\n";
  }
  for (const Kind &kind : kinds)
    printConstants(out, (prefix + "_" + kind.word + "_").str(),
                   *call.getArray(kind.key),
                   kind.key == "outputs" ? frame : std::nullopt, taken);
  return true;
}

/// Declares the functions that end a recording, if the call takes chunks.
static bool printFlush(llvm::raw_ostream &out, StringRef name,
                       const json::Object &call, bool isForCuda) {
  const json::Object *stream = call.getObject("stream");
  if (!stream)
    return true;
  const json::Object *flush = stream->getObject("flush");
  StringRef symbol = flush ? flush->getString("symbol").value_or("") : "";
  if (symbol.empty() || symbol != joinWords(symbol))
    return false;
  auto declare = [&](StringRef comment, StringRef suffix, StringRef more) {
    out << llvm::formatv(
        "/* {0} */\nrnnexport_status {1}_{2}{3}(\n    "
        "{1}_stream *stream, rnnexport_tensor *outputs{4});\n\n",
        comment, name, symbol, suffix, more);
  };
  declare("Ends the recording: gives the rest of each output as run would, and "
          "starts a\n * new one. An output with no time axis has its value for "
          "the whole recording.\n * What reserve sets aside covers this too.",
          "", "");
  declare("As output_shapes, for a flush now.", "_shapes", "");
  if (isForCuda)
    declare("As run_async, for a flush.", "_async", ", void *cudaStream");
  return true;
}

static bool printMethods(llvm::raw_ostream &out, StringRef name,
                         const json::Array &methods, bool isForCuda,
                         Identifiers &taken) {
  constexpr const char *kFunction =
      "rnnexport_status {1}_{2}(\n    {0}_stream *stream, "
      "const rnnexport_tensor *inputs{3});\n";
  std::string outputs = ",\n    rnnexport_tensor *outputs";
  out << "/* Each method has its own form of the functions that take inputs, "
         "and "
         "those\n * above stand for the first. All work on the stream's one "
         "state. "
         "An output\n * that the stream holds outlasts the calls of other "
         "methods. */\n\n";
  for (const json::Value &value : methods) {
    const json::Object *method = value.getAsObject();
    StringRef symbol = method ? method->getString("symbol").value_or("") : "";
    if (symbol.empty() || symbol != joinWords(symbol))
      return false;
    std::string prefix = (name + "_" + symbol).str();
    out << "/* The method " << inert(method->getString("name")) << ".\n";
    if (!printKinds(out, prefix, *method, /*hasState=*/false, taken))
      return false;
    out << llvm::formatv(kFunction, name, prefix, "run", outputs)
        << llvm::formatv(kFunction, name, prefix, "output_shapes", outputs)
        << llvm::formatv(kFunction, name, prefix, "reserve", "");
    if (isForCuda)
      out << llvm::formatv(kFunction, name, prefix, "run_async",
                           outputs + ", void *cudaStream");
    out << "\n";
    if (!printFlush(out, name, *method, isForCuda))
      return false;
  }
  return true;
}

llvm::Expected<std::string> renderHeader(StringRef name, StringRef signature) {
  llvm::Expected<json::Value> parsed = json::parse(signature);
  if (!parsed)
    return parsed.takeError();
  auto malformed = [] {
    return llvm::createStringError("the model's signature is malformed");
  };
  const json::Object *whole = parsed->getAsObject();
  if (!whole)
    return malformed();
  StringRef target = whole->getString("target").value_or("");
  Identifiers taken;
  std::string tensors, methods;
  llvm::raw_string_ostream out(tensors), methodsOut(methods);
  out << "/* The code is for " << inert(target)
      << ".\n *\n * These are its tensors, in the order of the arrays that the "
         "functions take. A\n * size that is not a number can change from call "
         "to call.\n";
  const json::Array *calls = whole->getArray("methods");
  bool isForCuda = target.starts_with("cuda");
  if (!printKinds(out, name.str(), *whole, /*hasState=*/true, taken) ||
      !(calls ? printMethods(methodsOut, name, *calls, isForCuda, taken)
              : printFlush(methodsOut, name, *whole, isForCuda)))
    return malformed();
  bool hasHeap = whole->getBoolean("has_heap").value_or(true);
  printMemory(out, name, *whole, hasHeap);
  std::string header =
      replaceAll(interfaceFor(isForCuda, hasHeap), kNamePlaceholder, name);
  header = replaceAll(replaceAll(header, "/* MODELTENSORS */\n", tensors),
                      "/* MODELMETHODS */\n", methods);
  return withCppWrapper(header, name, signature);
}

/// python/rnnexport/_files.py does the same where there is no compiler.
bool isRenderedHeader(StringRef text) {
  text.consume_front("\xef\xbb\xbf");
  StringRef lastLine = text.rtrim().rsplit('\n').second;
  return text.starts_with(
             "/* The C interface of a model compiled by rnnexport. */") &&
         llvm::Regex(R"(^#endif /\* RNNEXPORT_HEADER_[A-Za-z0-9_]+ \*/$)")
             .match(lastLine);
}

} // namespace mlir::rnnexport
