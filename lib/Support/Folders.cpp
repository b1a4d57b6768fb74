#include "Folders.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace mlir::rnnexport;

constexpr llvm::StringLiteral kSeparators = "/\\";
constexpr llvm::StringLiteral kQuotes = "'\"`";
/// What parts a path from the text around it.
constexpr llvm::StringLiteral kWordEnds = " \t\n'\"`([<=,;";

size_t rnnexport::folderLength(StringRef path) {
  return path.find_last_of(kSeparators) + 1;
}

/// Whether a word ends in the name of a source or a model, and perhaps a line.
static bool namesFile(StringRef word) {
  static const llvm::Regex kFile(
      R"(\.(py[cwx]?|ipynb|mlir(bc)?|onnx|pt[2h]?|ckpt|safetensors|[ch](c|pp)?))"
      R"((:[0-9]+)*[]:.)>]*$)");
  return kFile.match(word);
}

/// Whether a word starts at a root, a drive, a share, a home or a dot.
static bool isRooted(StringRef word) {
  static const llvm::Regex kRoot(
      R"(^(file:/|[A-Za-z]:[/\]|\\\\|(~[^/\]*|\.\.?)[/\]|//?[^/]+/))");
  return kRoot.match(word);
}

/// PyTorch names an ONNX node after its modules and operator, as in
/// "/encoder/rnn/Slice_1". That is a path only if it starts as paths do.
static bool namesNode(StringRef path) {
  static const llvm::Regex kNode(R"(^(/[A-Za-z0-9_.]+)+/[A-Z][A-Za-z0-9_]*$)");
  static const llvm::Regex kUsualRoot(
      "^/(Users|Volumes|builds?|content|data|home|media|mnt|nfs|opt|private|"
      "root|scratch|srv|tmp|usr|var|work|workspaces?)/");
  return kNode.match(path) && !kUsualRoot.match(path);
}

/// The rooted path that `text` starts with. Its folders may have spaces in
/// their names, so it runs to a file's name, or as far as it can.
static StringRef takeRootedPath(StringRef text, char before) {
  for (size_t word = 0, at = 0; at < text.size(); ++at) {
    char next = text[at];
    StringRef rest = text.drop_front(at + 1);
    bool closes = next == before && kQuotes.contains(next) &&
                  (rest.empty() || !llvm::isAlnum(rest.front()));
    if (closes || next == '\n' || (next == ':' && rest.starts_with(" ")))
      return text.take_front(at);
    if (!kWordEnds.contains(next))
      continue;
    if (namesFile(text.slice(word, at)))
      return text.take_front(at);
    word = at + 1;
  }
  return text;
}

/// With neither an extension nor a line, the last name may be a folder's too.
static StringRef fileNameIn(StringRef path) {
  static const llvm::Regex kFileName(R"(.\.[A-Za-z]|:[0-9])");
  StringRef name = path.drop_front(folderLength(path));
  return kFileName.match(name) ? name : "...";
}

std::string rnnexport::withoutFolders(StringRef text) {
  if (folderLength(text) == 0)
    return text.str();
  std::string kept;
  while (!text.empty()) {
    StringRef word = text.take_front(text.find_first_of(kWordEnds));
    // A label may come first, as in "source:/home/me/model.py".
    if (size_t colon = word.find(":/");
        colon != StringRef::npos && colon > 1 &&
        colon < word.find_first_of(kSeparators) && !word.contains("://")) {
      kept += text.take_front(colon + 1);
      text = text.drop_front(colon + 1);
      continue;
    }
    StringRef path;
    if (isRooted(word))
      path = takeRootedPath(text, kept.empty() ? ' ' : kept.back());
    else if (namesFile(word) && !word.contains("://"))
      path = word;
    kept +=
        folderLength(path) == 0 || namesNode(path) ? path : fileNameIn(path);
    size_t read = std::max(path.size(), word.size()) + 1;
    kept += text.slice(path.size(), read);
    text = text.substr(read);
  }
  return kept;
}
