// A library ships with the text of its assertions, which may name folders.

#include "Support/Folders.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_HIDEFOLDERS
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// The importers start a message with the op's own file, whatever its spelling.
static StringRef withoutOwnFolder(StringRef message, Location loc) {
  auto place = loc->findInstanceOf<FileLineColLoc>();
  StringRef file = place ? place.getFilename().getValue() : "";
  return message.starts_with(file) ? message.drop_front(folderLength(file))
                                   : message;
}

static void hideFolders(AssertOp op) {
  SmallVector<std::string> parts = op.getMessageParts();
  parts.front() = withoutOwnFolder(parts.front(), op.getLoc()).str();
  std::string message;
  llvm::ListSeparator placeholder("{}");
  for (const std::string &part : parts) {
    message += placeholder;
    for (char letter : withoutFolders(part))
      message.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  }
  op.setMessage(message);
}

namespace {
struct HideFoldersPass : rnnexport::impl::HideFoldersBase<HideFoldersPass> {
  void runOnOperation() override {
    getOperation()->walk([](Operation *op) {
      if (auto check = dyn_cast<AssertOp>(op))
        hideFolders(check);
      else if (auto plain = dyn_cast<cf::AssertOp>(op))
        plain.setMsg(
            withoutFolders(withoutOwnFolder(plain.getMsg(), op->getLoc())));
    });
  }
};
} // namespace
