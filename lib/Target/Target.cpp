#include "Target.h"

#include "rnnexport/Target/Compile.h"

namespace mlir::rnnexport {

constexpr unsigned kOldestSm = 80;

/// Host code only launches kernels, so it may as well run on any processor.
static llvm::Expected<Target> cudaTarget(unsigned sm) {
  llvm::Expected<CpuTarget> machine = CpuTarget::fromName("cpu");
  if (!machine)
    return machine.takeError();
  CpuTarget host;
  host.triple = machine->triple;
  host.cpu = machine->isArm() ? "generic" : "x86-64";
  host.tuneCpu = "generic";
  return Target{host, sm};
}

llvm::Expected<Target> Target::fromName(StringRef name) {
  if (name == "cuda")
    return cudaTarget(kOldestSm);
  if (StringRef chip = name; chip.consume_front("cuda:")) {
    unsigned sm;
    if (chip.consume_front("sm_") && !chip.getAsInteger(10, sm) &&
        sm >= kOldestSm)
      return cudaTarget(sm);
    return llvm::createStringError(
        "unknown target '" + name +
        "': expected cuda or cuda:sm_NN, where NN is 80 or more");
  }
  llvm::Expected<CpuTarget> host = CpuTarget::fromName(name);
  if (host)
    return Target{*host};
  return llvm::createStringError(llvm::toString(host.takeError()) +
                                 "; or cuda or cuda:sm_NN");
}

std::string Target::name() const {
  if (isCuda())
    return "cuda:sm_" + std::to_string(sm);
  return host.isArm() ? "aarch64" : host.cpu;
}

llvm::Error checkTargetName(StringRef name) {
  return Target::fromName(name).takeError();
}

} // namespace mlir::rnnexport
