// What mlir-opt looks for in --load-dialect-plugin and --load-pass-plugin.

#include "rnnexport/Pipelines/Pipelines.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "rnnexport", RNNEXPORT_VERSION,
          [](DialectRegistry *registry) {
            rnnexport::registerDialects(*registry);
          }};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "rnnexport", RNNEXPORT_VERSION,
          rnnexport::registerPasses};
}
