#include "Remarks.h"

#include "mlir/IR/Remarks.h"

using namespace mlir;
using namespace mlir::rnnexport;

static remark::RemarkOpts optionsFor(Choice choice) {
  static constexpr StringRef kNames[] = {"pack", "fuse", "hoist", "on-chip",
                                         "threads"};
  StringRef name = kNames[llvm::to_underlying(choice)];
  return remark::RemarkOpts::name(name).category(name);
}

void rnnexport::remarkTaken(Choice choice, Location loc, const Twine &outcome) {
  if (auto note = remark::passed(loc, optionsFor(choice)))
    note << StringRef(outcome.str());
}

void rnnexport::remarkDeclined(Choice choice, Location loc,
                               const Twine &outcome, const Twine &reason) {
  if (auto note = remark::missed(loc, optionsFor(choice)))
    note << StringRef(outcome.str()) << remark::reason("{0}", reason.str());
}

void rnnexport::remarkLookahead(Location loc, int64_t steps) {
  if (auto note = remark::passed(
          loc, remark::RemarkOpts::name("lookahead").category("lookahead")))
    note << StringRef(std::to_string(steps));
}
