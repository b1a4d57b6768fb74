// A compiler with its own dialect and no back end. rnnexport streams its ops,
// and compiles what it lowers them to.
//
// usage: audio-compile PROGRAM.mlir LIBRARY

#include "Audio.h"

#include "mlir/Parser/Parser.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Target/Compile.h"
#include "rnnexport/Target/Package.h"

using namespace mlir;

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  DialectRegistry registry;
  registry.insert<audio::AudioDialect>();
  rnnexport::registerCompilerDialects(registry);
  MLIRContext context(registry);
  OwningOpRef<ModuleOp> program = parseSourceFile<ModuleOp>(argv[1], &context);

  // Only the host's ops, and not their lowered form, say what they do in time.
  PassManager passes(&context);
  passes.addPass(rnnexport::createStream({"T"}));
  if (!program || failed(passes.run(*program)))
    return 1;
  audio::lowerOps(*program);

  std::unique_ptr<llvm::MemoryBuffer> object =
      rnnexport::compileToObject(*program, {});
  if (!object)
    return 1;
  llvm::ExitOnError()(rnnexport::writeLibrary(*object, "audio", argv[2]));
}
