#include "rnnexport/Codegen/CpuTarget.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

#include <unistd.h>

using namespace mlir::rnnexport;
using llvm::StringRef;

static CpuTarget x86Target(int level) {
  CpuTarget target;
  target.triple = "x86_64-unknown-linux-gnu";
  target.cpu = level == 1 ? "x86-64" : "x86-64-v" + std::to_string(level);
  target.tuneCpu = "generic";
  target.hasFma = level >= 3;
  if (level == 3)
    target.vectorBits = 256;
  if (level == 4) {
    target.vectorBits = 512;
    target.vectorRegisters = 32;
  }
  return target;
}

static CpuTarget armTarget() {
  CpuTarget target;
  target.triple = "aarch64-unknown-linux-gnu";
  target.cpu = target.tuneCpu = "generic";
  target.vectorRegisters = 32;
  target.hasFma = true;
  return target;
}

static StringRef dotFeatureFor(const CpuTarget &target) {
  if (target.isArm())
    return "dotprod";
  if (target.vectorBits == 512)
    return "avx512vnni";
  return target.vectorBits == 256 ? "avxvnni" : "";
}

static int hostX86Level() {
  llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  auto has = [&](std::initializer_list<const char *> names) {
    return llvm::all_of(
        names, [&](const char *name) { return features.lookup(name); });
  };
  if (!has({"cx16", "popcnt", "sahf", "sse4.2", "ssse3"}))
    return 1;
  if (!has({"avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"}))
    return 2;
  return has({"avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"}) ? 4
                                                                          : 3;
}

static llvm::Expected<CpuTarget> hostTarget() {
  llvm::Triple host(llvm::sys::getProcessTriple());
  if (!host.isAArch64() && host.getArch() != llvm::Triple::x86_64)
    return llvm::createStringError("this machine is " + host.getArchName() +
                                   ", but only x86-64 and aarch64 are targets");
  CpuTarget target = host.isAArch64() ? armTarget() : x86Target(hostX86Level());
  target.tuneCpu = llvm::sys::getHostCPUName();
  if (llvm::sys::getHostCPUFeatures().lookup(dotFeatureFor(target)))
    target.dotFeature = dotFeatureFor(target);
  if (int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0)
    target.cacheBytes = bytes;
  return target;
}

llvm::Expected<CpuTarget> CpuTarget::fromName(llvm::StringRef name) {
  if (name == "cpu")
    return hostTarget();
  for (CpuTarget target :
       {x86Target(2), x86Target(3), x86Target(4), armTarget()}) {
    std::string plain = target.isArm() ? "aarch64" : target.cpu;
    if (name == plain)
      return target;
    target.dotFeature = dotFeatureFor(target);
    if (name == plain + "+dot" && !target.dotFeature.empty())
      return target;
  }
  return llvm::createStringError(
      "unknown target '" + name +
      "': expected cpu, x86-64-v2, x86-64-v3, x86-64-v4 or aarch64, the last "
      "three optionally followed by +dot");
}
