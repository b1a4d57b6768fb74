// Stands in for LLVM's merger of Windows manifests, which needs libxml2. lld's
// COFF driver refers to it, but our libraries have no manifest.

#include "llvm/Support/MemoryBuffer.h"
#include "llvm/WindowsManifest/WindowsManifestMerger.h"

namespace llvm::windows_manifest {

bool isAvailable() { return false; }

class WindowsManifestMerger::WindowsManifestMergerImpl {};

WindowsManifestMerger::WindowsManifestMerger() = default;
WindowsManifestMerger::~WindowsManifestMerger() = default;

Error WindowsManifestMerger::merge(MemoryBufferRef) {
  return createStringError("this build cannot merge manifests");
}

std::unique_ptr<MemoryBuffer> WindowsManifestMerger::getMergedManifest() {
  return nullptr;
}

} // namespace llvm::windows_manifest
