// What rnnexport-compile says of targets and of compiled models.

#ifndef RNNEXPORT_TOOLS_COMPILE_DESCRIPTIONS_H
#define RNNEXPORT_TOOLS_COMPILE_DESCRIPTIONS_H

#include "rnnexport/Target/Package.h"
#include "llvm/Support/raw_ostream.h"

namespace mlir::rnnexport {

/// These two are JSON, whose fields docs/cli.md lists.
llvm::Error printTarget(llvm::StringRef name, llvm::raw_ostream &out);
std::string summaryAsJson(const ObjectDescription &model);

/// As Python prints a `Footprint`.
void printFootprint(const Footprint &footprint, llvm::raw_ostream &out);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_TOOLS_COMPILE_DESCRIPTIONS_H
