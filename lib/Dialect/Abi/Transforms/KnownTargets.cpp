#include "KnownTargets.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

#include <unistd.h>

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnnabi;

// `Target.td` says what each field of these tables means.
namespace {
struct Platform {
  StringRef triple, objectFormat;
  int64_t pointerBits, indexBits;
  bool hasThreads;
};

struct Dots {
  StringRef bytes, bytesFeature, wordPairs, bytePairs;
  bool signedRows = false;
};

struct Processor {
  StringRef name;
  const Platform &platform;
  StringRef cpu;
  int64_t level;
  /// The LLVM features that it has beyond the row before.
  StringRef newFeatures;
  int64_t vectorBits, vectorRegisters;
  bool hasFma, hasMaximum, widensFloat16;
  /// Its name takes the suffix "+dot" if there are `bytes`.
  Dots dots;
  /// Otherwise it is only ever picked as this machine.
  bool isOffered = true;
};

struct Chip {
  int64_t sm;
  /// The lowest version of PTX, from 7.8 on, that knows the chip.
  int64_t ptx;
};

/// What a name asks for.
struct Selection {
  const Processor *processor;
  bool hasByteDot = false;
  const Chip *chip = nullptr;
  StringRef tuneCpu = "generic";
  int64_t cacheBytes = int64_t{512} * 1024;
};
} // namespace

// clang-format off
static constexpr Platform kLinuxX86 = {"x86_64-unknown-linux-gnu", "elf", 64, 64, true};
static constexpr Platform kLinuxArm = {"aarch64-unknown-linux-gnu", "elf", 64, 64, true};

/// The processors of a platform come in order, from its baseline up.
static constexpr Processor kProcessors[] = {
    {"x86-64", kLinuxX86, "x86-64", 1, "", 128, 16, false, false, false,
     {"", "", "x86.sse2.pmadd.wd", ""}, /*isOffered=*/false},
    {"x86-64-v2", kLinuxX86, "x86-64-v2", 2, "cx16 popcnt sahf sse4.2 ssse3", 128, 16, false, false, false,
     {"", "", "x86.sse2.pmadd.wd", "x86.ssse3.pmadd.ub.sw.128"}},
    {"x86-64-v3", kLinuxX86, "x86-64-v3", 3, "avx2 bmi bmi2 f16c fma lzcnt movbe", 256, 16, true, false, true,
     {"x86.avx512.vpdpbusd.256", "avxvnni", "x86.avx2.pmadd.wd", "x86.avx2.pmadd.ub.sw"}},
    {"x86-64-v4", kLinuxX86, "x86-64-v4", 4, "avx512bw avx512cd avx512dq avx512f avx512vl", 512, 32, true, false, true,
     {"x86.avx512.vpdpbusd.512", "avx512vnni", "x86.avx512.pmaddw.d.512", "x86.avx512.pmaddubs.w.512"}},
    {"aarch64", kLinuxArm, "generic", 1, "", 128, 32, true, true, true,
     {"aarch64.neon.sdot", "dotprod", "", "", /*signedRows=*/true}},
};
// clang-format on

static constexpr Chip kChips[] = {{80, 78},  {86, 78},  {87, 78},  {88, 90},
                                  {89, 78},  {90, 78},  {100, 86}, {103, 88},
                                  {110, 90}, {120, 87}, {121, 88}};

static llvm::Expected<const Processor *> hostBaseline() {
  llvm::Triple host(llvm::sys::getProcessTriple());
  for (const Processor &processor : kProcessors) {
    llvm::Triple triple(processor.platform.triple);
    if (triple.getArch() == host.getArch() && triple.getOS() == host.getOS())
      return &processor;
  }
  return llvm::createStringError("this machine is " + host.str() +
                                 ", which is not a target");
}

/// The highest row that this machine has, so that the library also runs on
/// machines like it.
static llvm::Expected<Selection> selectHost() {
  Selection host{nullptr};
  if (llvm::Error error = hostBaseline().moveInto(host.processor))
    return error;
  llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  auto has = [&](StringRef feature) { return features.lookup(feature); };
  for (const Processor *next = host.processor + 1;
       next != std::end(kProcessors) &&
       &next->platform == &host.processor->platform &&
       llvm::all_of(llvm::split(next->newFeatures, ' '), has);
       ++next)
    host.processor = next;
  host.hasByteDot = has(host.processor->dots.bytesFeature);
  host.tuneCpu = llvm::sys::getHostCPUName();
  if (int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0)
    host.cacheBytes = bytes;
  return host;
}

static std::string nameOf(const Chip &chip) {
  return "cuda:sm_" + std::to_string(chip.sm);
}

/// Host code only launches kernels, so it may as well run on any processor.
static llvm::Expected<Selection> selectChip(StringRef name) {
  const Chip *chip = llvm::find_if(kChips, [&](const Chip &known) {
    return name == "cuda" || name == nameOf(known);
  });
  if (chip == std::end(kChips))
    return llvm::createStringError(
        "unknown target '" + name + "': expected cuda, " +
        llvm::join(llvm::map_range(kChips, nameOf), ", "));
  llvm::Expected<const Processor *> baseline = hostBaseline();
  if (!baseline)
    return baseline.takeError();
  return Selection{*baseline, /*hasByteDot=*/false, chip};
}

static llvm::Expected<Selection> selectTarget(StringRef name) {
  if (name == "cpu")
    return selectHost();
  if (name.split(':').first == "cuda")
    return selectChip(name);
  std::string offered;
  for (const Processor &processor : kProcessors) {
    for (bool hasByteDot : {false, true}) {
      if (!processor.isOffered || (hasByteDot && processor.dots.bytes.empty()))
        continue;
      std::string spelled = (processor.name + (hasByteDot ? "+dot" : "")).str();
      if (name == spelled)
        return Selection{&processor, hasByteDot};
      offered += spelled + ", ";
    }
  }
  return llvm::createStringError("unknown target '" + name +
                                 "': expected cpu, " + offered +
                                 "cuda or cuda:sm_NN");
}

llvm::Error rnnabi::checkKnownTarget(StringRef name) {
  return selectTarget(name).takeError();
}

llvm::Expected<TargetAttr> rnnabi::getKnownTarget(MLIRContext *context,
                                                  StringRef name) {
  llvm::Expected<Selection> selected = selectTarget(name);
  if (!selected)
    return selected.takeError();
  context->getOrLoadDialect<AbiDialect>();
  const Processor &processor = *selected->processor;
  const Platform &platform = processor.platform;
  const Chip *chip = selected->chip;
  Dots dots = processor.dots;
  if (!selected->hasByteDot)
    dots.bytes = dots.bytesFeature = "";
  return TargetAttr::get(
      context, chip ? nameOf(*chip) : processor.name.str(), platform.triple,
      platform.objectFormat, platform.pointerBits, platform.indexBits,
      processor.cpu, selected->tuneCpu, processor.level, processor.vectorBits,
      processor.vectorRegisters, processor.hasFma, processor.hasMaximum,
      processor.widensFloat16,
      DotsAttr::get(context, dots.bytes, dots.bytesFeature, dots.wordPairs,
                    dots.bytePairs, dots.signedRows),
      selected->cacheBytes, platform.hasThreads && !chip,
      chip ? CudaAttr::get(context, chip->sm, chip->ptx) : nullptr);
}
