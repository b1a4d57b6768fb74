#include "PassDumps.h"

#include "mlir/Pass/Pass.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::rnnexport {

/// Weights would drown the code.
constexpr int64_t kMostElementsShown = 64;

class PassDumps::Config : public PassManager::IRPrinterConfig {
public:
  explicit Config(PassDumps &dumps)
      : IRPrinterConfig(/*printModuleScope=*/true,
                        /*printAfterOnlyOnChange=*/true,
                        /*printAfterOnlyOnFailure=*/false,
                        OpPrintingFlags()
                            .elideLargeElementsAttrs(kMostElementsShown)
                            .elideLargeResourceString(kMostElementsShown)),
        dumps(dumps) {}

  void printAfterIfEnabled(Pass *pass, Operation *,
                           PrintCallbackFn print) override {
    dumps.write(*pass, print);
  }

private:
  PassDumps &dumps;
};

void PassDumps::watch(PassManager &passes) {
  passes.enableIRPrinting(std::make_unique<Config>(*this));
}

void PassDumps::write(Pass &pass, function_ref<void(raw_ostream &)> print) {
  if (!failure.empty())
    return;
  std::string path = llvm::formatv("{0}/{1,0+2}-{2}.dump.mlir", folder, ++count,
                                   pass.getArgument());
  std::error_code code = llvm::sys::fs::create_directories(folder);
  if (!code) {
    llvm::raw_fd_ostream file(path, code);
    if (!code) {
      print(file);
      file.close();
      code = file.error();
      file.clear_error();
    }
  }
  if (code)
    failure = "cannot write " + path + ": " + code.message();
}

llvm::Error PassDumps::check() const {
  return failure.empty() ? llvm::Error::success()
                         : llvm::createStringError(failure);
}

} // namespace mlir::rnnexport
