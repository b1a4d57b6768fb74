// Files that the build copies into the compiler.

#ifndef RNNEXPORT_RUNTIME_EMBEDDED_H
#define RNNEXPORT_RUNTIME_EMBEDDED_H

#include <string_view>

namespace mlir::rnnexport::embedded {

/// The runtime's bitcode for a triple that `runtime/CMakeLists.txt` lists, and
/// for the device "cpu" or "cuda", or that of its "routines". Empty if there is
/// none.
std::string_view runtime(std::string_view triple, std::string_view device);

/// The text of `Runtime/CInterface.h`.
extern const std::string_view cInterface;
/// The text of `lib/Target/Bindings/CppWrapper.h.in`.
extern const std::string_view cppWrapper;
/// The texts of `runtime/web/model.js` and `model.d.ts`.
extern const std::string_view javaScript, typeScript;
/// The bitcode of the math functions that kernels call.
extern const std::string_view deviceMath;

} // namespace mlir::rnnexport::embedded

#endif // RNNEXPORT_RUNTIME_EMBEDDED_H
