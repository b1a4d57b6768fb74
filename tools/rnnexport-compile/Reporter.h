// Where the diagnostics of rnnexport-compile go.

#ifndef RNNEXPORT_TOOLS_COMPILE_REPORTER_H
#define RNNEXPORT_TOOLS_COMPILE_REPORTER_H

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Remarks.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/raw_ostream.h"

#include <memory>

namespace mlir::rnnexport {

/// Opens a file that an option names, where `-` is the standard output.
llvm::Expected<std::unique_ptr<llvm::raw_fd_ostream>>
openOutput(StringRef path);

/// Prints each diagnostic on the standard error, for people. It can also record
/// each as a line of JSON, for programs; docs/cli.md lists the fields.
class Reporter {
public:
  llvm::Error recordIn(StringRef path);

  /// Quotes neither the op nor its line, since either may hold the weights.
  void report(Diagnostic &diagnostic);
  /// For an error that has no place in the program.
  void report(const Twine &error);
  void report(llvm::Error error) { report(llvm::toString(std::move(error))); }

  /// Also reports the context's optimization remarks.
  void listenToRemarks(MLIRContext &context);

private:
  void report(const remark::detail::Remark &remark);
  void record(llvm::json::Object fields);

  std::unique_ptr<llvm::raw_fd_ostream> records;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_TOOLS_COMPILE_REPORTER_H
