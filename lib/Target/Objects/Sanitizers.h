// A compiler built with RNNEXPORT_SANITIZE also instruments the models it
// makes.

#ifndef RNNEXPORT_LIB_TARGET_OBJECTS_SANITIZERS_H
#define RNNEXPORT_LIB_TARGET_OBJECTS_SANITIZERS_H

namespace mlir::rnnexport {

#ifdef RNNEXPORT_SANITIZE
constexpr bool kSanitizeModels = true;
#else
constexpr bool kSanitizeModels = false;
#endif

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_OBJECTS_SANITIZERS_H
