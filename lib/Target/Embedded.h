// Files that the build copies into the compiler.

#ifndef RNNEXPORT_LIB_TARGET_EMBEDDED_H
#define RNNEXPORT_LIB_TARGET_EMBEDDED_H

#include <string_view>

namespace mlir::rnnexport::embedded {

/// The runtime's bitcode.
extern const std::string_view x86Runtime;
extern const std::string_view armRuntime;
extern const std::string_view x86CudaRuntime;
extern const std::string_view armCudaRuntime;
/// The text of `Runtime/CInterface.h`.
extern const std::string_view cInterface;
/// The bitcode of the math functions that kernels call.
extern const std::string_view deviceMath;

} // namespace mlir::rnnexport::embedded

#endif // RNNEXPORT_LIB_TARGET_EMBEDDED_H
