// Orders axes and loops.

#ifndef RNNEXPORT_LIB_SUPPORT_SORTING_H
#define RNNEXPORT_LIB_SUPPORT_SORTING_H

#include "llvm/ADT/STLExtras.h"

namespace mlir::rnnexport {

/// Numbers with equal keys rise.
template <typename Numbers, typename Key>
void sortByKey(Numbers &numbers, Key key) {
  llvm::sort(numbers, [&](auto a, auto b) {
    return std::pair(key(a), a) < std::pair(key(b), b);
  });
}

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_SUPPORT_SORTING_H
