// A compiled model, loaded into this process.

#ifndef RNNEXPORT_TOOLS_RNNEXPORT_RUN_MODEL_H
#define RNNEXPORT_TOOLS_RNNEXPORT_RUN_MODEL_H

#include "Calls.h"
#include "rnnexport/Runtime/CInterface.h"
#include "llvm/Support/DynamicLibrary.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace mlir::rnnexport {

/// Has one stream, so each call sees the state that the earlier ones left.
class Model {
public:
  Model() = default;
  Model(const Model &) = delete;
  Model &operator=(const Model &) = delete;
  ~Model();

  /// `object` is from `compileToObject`.
  llvm::Error load(llvm::MemoryBufferRef object);

  /// Prints the outputs and then the inputs that were written back, or the
  /// message of a check that failed. Any other failure is an error.
  llvm::Error run(const Call &call, raw_ostream &out);

private:
  llvm::Error open(llvm::MemoryBufferRef object);
  template <typename Function>
  Function *find(const Twine &name);

  llvm::sys::DynamicLibrary library;
  llvm::json::Object signature;
  MODELNAME_stream *stream = nullptr;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_TOOLS_RNNEXPORT_RUN_MODEL_H
