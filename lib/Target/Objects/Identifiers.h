// Names from a model, as parts of C identifiers.

#ifndef RNNEXPORT_LIB_TARGET_OBJECTS_IDENTIFIERS_H
#define RNNEXPORT_LIB_TARGET_OBJECTS_IDENTIFIERS_H

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

#include <string>

namespace mlir::rnnexport {

/// The letters and digits, with one underscore for each gap between them.
/// Leading and doubled underscores are reserved.
inline std::string joinWords(llvm::StringRef text) {
  std::string name;
  for (char letter : text) {
    if (llvm::isAlnum(letter))
      name += letter;
    else if (!name.empty() && name.back() != '_')
      name += '_';
  }
  return llvm::StringRef(name).rtrim('_').str();
}

/// Never gives the same one twice.
class Identifiers {
public:
  std::string fresh(const std::string &prefix, llvm::StringRef text) {
    constexpr size_t kLongest = 100;
    std::string words = joinWords(text.take_front(kLongest));
    std::string stem = prefix + (words.empty() ? "unnamed" : words);
    std::string name = stem;
    while (!copies.try_emplace(name, 1).second)
      name = stem + "_" + std::to_string(++copies[stem]);
    return name;
  }

private:
  llvm::StringMap<int64_t> copies;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_OBJECTS_IDENTIFIERS_H
