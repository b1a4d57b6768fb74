// Work that is moved to a function of its own, so that threads can share it.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_THREADS_TASK_H
#define RNNEXPORT_LIB_CODEGEN_CPU_THREADS_TASK_H

#include "Codegen/CPU/Products/ProductKernels.h"
#include "Support/Index.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::rnnexport {

/// A task hands more data from core to core than one product does.
constexpr int64_t kLeastWorkPerTask = 4 * kLeastWorkPerThread;

class Task {
public:
  using Body = function_ref<void(Index part, Index parts)>;

  /// `body` builds one of `parts` shares with `builder`, and may use any value
  /// that is at hand at its insertion point.
  Task(ImplicitLocOpBuilder &builder, SymbolTable &symbols, StringRef name,
       Body body);

  /// Only if there is one part can the products inside use threads.
  void runInParts(Index parts);
  /// For work that is too short to be stopped.
  void runWhole();

private:
  func::FuncOp createFunction(const Twine &name, TypeRange parameters);
  func::FuncOp createEntry();

  ImplicitLocOpBuilder &builder;
  SymbolTable &symbols;
  Value context;
  /// It takes the context for its products, a part, the number of parts, and
  /// the captures, of which the last is the context for its stop checks.
  func::FuncOp function;
  SmallVector<Value> captures;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_THREADS_TASK_H
