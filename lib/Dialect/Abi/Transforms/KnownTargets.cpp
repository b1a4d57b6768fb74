#include "KnownTargets.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

#include <array>
#include <unistd.h>

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnnabi;

// `Target.td` says what each field of these tables means.
namespace {
struct Platform {
  StringRef triple, objectFormat;
  int64_t pointerBits;
  bool hasThreads, hasScarceMemory = false;
};

struct Dots {
  StringRef bytes, bytesFeature, wordPairs, bytePairs;
  bool signedRows = false;
  StringRef scalarPairs = "", scalarBytes = "", across = "";
};

struct Processor {
  StringRef cpu, features;
  int64_t level;
  int64_t vectorBits, vectorRegisters;
  bool hasFma, hasMaximum, widensFloat16;
  Dots dots;
  Subnormals subnormals = Subnormals::Switched;
  bool lacksVectors = false;
};

/// How a name uses the instruction for `Dots::bytes`.
enum class ByteDot : uint8_t { Never, WithSuffix, Always, WhereFound };

struct Offer {
  StringRef name;
  const Platform &platform;
  /// Best first. A library holds code for each.
  std::array<const Processor *, 4> processors;
  ByteDot byteDot = ByteDot::Never;
};

/// One step up from the row before, for a machine that compiles for itself.
struct HostLevel {
  StringRef name;
  const Platform &platform;
  const Processor &processor;
  /// The LLVM features that it adds.
  StringRef newFeatures;
};

struct Chip {
  int64_t sm;
  /// The lowest version of PTX, from 7.8 on, that knows the chip.
  int64_t ptx;
};

struct Variant {
  const Processor *processor;
  bool hasByteDot = false;
};

/// What a name asks for.
struct Selection {
  std::string name;
  const Platform *platform;
  SmallVector<Variant> variants;
  const Chip *chip = nullptr;
  StringRef tuneCpu = "generic";
  int64_t cacheBytes = int64_t{512} * 1024;
};
} // namespace

// clang-format off
static constexpr Platform kLinuxX86 = {"x86_64-unknown-linux-gnu", "elf", 64, true};
static constexpr Platform kLinuxArm = {"aarch64-unknown-linux-gnu", "elf", 64, true};
static constexpr Platform kWindows = {"x86_64-pc-windows-msvc", "coff", 64, true};
static constexpr Platform kMacX86 = {"x86_64-apple-macosx10.15", "macho", 64, true};
static constexpr Platform kMacArm = {"arm64-apple-macosx11.0", "macho", 64, true};
static constexpr Platform kIos = {"arm64-apple-ios13.0", "macho", 64, true};
static constexpr Platform kAndroid = {"aarch64-unknown-linux-android24", "elf", 64, true};
static constexpr Platform kThumb7 = {"thumbv7em-unknown-none-eabihf", "elf", 32, false, /*hasScarceMemory=*/true};
static constexpr Platform kThumb8 = {"thumbv8.1m.main-unknown-none-eabihf", "elf", 32, false, /*hasScarceMemory=*/true};
static constexpr Platform kWeb = {"wasm32-unknown-unknown", "wasm", 32, false};

static constexpr Processor kSse2 = {"x86-64", "", 1, 128, 16, false, false, false,
    {"", "", "x86.sse2.pmadd.wd", ""}};
static constexpr Processor kSse4 = {"x86-64-v2", "", 2, 128, 16, false, false, false,
    {"", "", "x86.sse2.pmadd.wd", "x86.ssse3.pmadd.ub.sw.128"}};
static constexpr Processor kAvx2 = {"x86-64-v3", "", 3, 256, 16, true, false, true,
    {"x86.avx512.vpdpbusd.256", "avxvnni", "x86.avx2.pmadd.wd", "x86.avx2.pmadd.ub.sw"}};
static constexpr Processor kAvx512 = {"x86-64-v4", "", 4, 512, 32, true, false, true,
    {"x86.avx512.vpdpbusd.512", "avx512vnni", "x86.avx512.pmaddw.d.512", "x86.avx512.pmaddubs.w.512"}};
static constexpr Processor kNeon = {"generic", "", 1, 128, 32, true, true, true,
    {"aarch64.neon.sdot", "dotprod", "", "", /*signedRows=*/true}};

// Engines keep some of x86's 16 registers, and a product needs one more than a fused multiply-add.
static constexpr Processor kSimd128 = {"mvp", "+bulk-memory,+mutable-globals,+nontrapping-fptoint,+sign-ext,+simd128",
    1, 128, 12, false, false, false, {"", "", "wasm.dot", ""}, Subnormals::Slow};

static constexpr Dots kArmDsp = {"", "", "", "", /*signedRows=*/true, "arm.smlad", "arm.sxtb16"};
static constexpr Processor kCortexM4 = {"cortex-m4", "", 1, 128, 8, true, false, true,
    kArmDsp, Subnormals::Fast, /*lacksVectors=*/true};
// Many have no unit for doubles.
static constexpr Processor kCortexM7 = {"cortex-m7", "-fp64", 1, 128, 8, true, false, true,
    kArmDsp, Subnormals::Fast, /*lacksVectors=*/true};
// A constant then takes one load, and not two moves.
static constexpr Processor kCortexM55 = {"cortex-m55", "+no-movt", 1, 128, 8, true, false, true,
    {"", "", "", "", /*signedRows=*/true, "", "", "arm.mve.vmldava"}, Subnormals::ScalarOnly};

static constexpr Offer kOffers[] = {
    {"x86-64-v2", kLinuxX86, {&kSse4}},
    {"x86-64-v3", kLinuxX86, {&kAvx2}, ByteDot::WithSuffix},
    {"x86-64-v4", kLinuxX86, {&kAvx512}, ByteDot::WithSuffix},
    {"aarch64", kLinuxArm, {&kNeon}, ByteDot::WithSuffix},
    {"x86-64", kLinuxX86, {&kAvx512, &kAvx2, &kSse4, &kSse2}, ByteDot::WhereFound},
    {"x86-64-windows", kWindows, {&kAvx512, &kAvx2, &kSse4, &kSse2}, ByteDot::WhereFound},
    // macOS does not show that it would save AVX-512's registers.
    {"x86-64-macos", kMacX86, {&kAvx2, &kSse4}},
    {"aarch64-macos", kMacArm, {&kNeon}, ByteDot::Always},
    {"aarch64-ios", kIos, {&kNeon}, ByteDot::WithSuffix},
    {"aarch64-android", kAndroid, {&kNeon}, ByteDot::WithSuffix},
    {"cortex-m4", kThumb7, {&kCortexM4}},
    {"cortex-m7", kThumb7, {&kCortexM7}},
    {"cortex-m55", kThumb8, {&kCortexM55}},
    {"wasm32", kWeb, {&kSimd128}},
};

static constexpr HostLevel kHostLevels[] = {
    {"x86-64", kLinuxX86, kSse2, ""},
    {"x86-64-v2", kLinuxX86, kSse4, "cx16 popcnt sahf sse4.2 ssse3"},
    {"x86-64-v3", kLinuxX86, kAvx2, "avx2 bmi bmi2 f16c fma lzcnt movbe"},
    {"x86-64-v4", kLinuxX86, kAvx512, "avx512bw avx512cd avx512dq avx512f avx512vl"},
    {"aarch64", kLinuxArm, kNeon, ""},
};
// clang-format on

static constexpr Chip kChips[] = {{80, 78},  {86, 78},  {87, 78},  {88, 90},
                                  {89, 78},  {90, 78},  {100, 86}, {103, 88},
                                  {110, 90}, {120, 87}, {121, 88}};

static llvm::Expected<const HostLevel *> hostBaseline() {
  llvm::Triple host(llvm::sys::getProcessTriple());
  for (const HostLevel &level : kHostLevels) {
    llvm::Triple triple(level.platform.triple);
    if (triple.getArch() == host.getArch() && triple.getOS() == host.getOS())
      return &level;
  }
  return llvm::createStringError("this machine is " + host.str() +
                                 ", which is not a target");
}

/// The highest level that this machine has, so that the library also runs on
/// machines like it.
static llvm::Expected<Selection> selectHost() {
  const HostLevel *level = nullptr;
  if (llvm::Error error = hostBaseline().moveInto(level))
    return error;
  llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  auto has = [&](StringRef feature) { return features.lookup(feature); };
  for (const HostLevel *next = level + 1;
       next != std::end(kHostLevels) && &next->platform == &level->platform &&
       llvm::all_of(llvm::split(next->newFeatures, ' '), has);
       ++next)
    level = next;
  Selection host{
      level->name.str(),
      &level->platform,
      {{&level->processor, has(level->processor.dots.bytesFeature)}}};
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
  const HostLevel *host = nullptr;
  if (llvm::Error error = hostBaseline().moveInto(host))
    return error;
  return Selection{nameOf(*chip), &host->platform, {{&host->processor}}, chip};
}

static Selection selectOffer(const Offer &offer, bool hasSuffix) {
  Selection selection{offer.name.str(), &offer.platform, {}};
  for (const Processor *processor : offer.processors) {
    if (!processor)
      break;
    if (offer.byteDot == ByteDot::WhereFound && !processor->dots.bytes.empty())
      selection.variants.push_back({processor, true});
    selection.variants.push_back(
        {processor, hasSuffix || offer.byteDot == ByteDot::Always});
  }
  // Such a processor reads its weights straight from flash.
  if (offer.platform.hasScarceMemory)
    selection.cacheBytes = int64_t{4} * 1024;
  return selection;
}

static llvm::Expected<Selection> selectTarget(StringRef name) {
  if (name == "cpu")
    return selectHost();
  if (name.split(':').first == "cuda")
    return selectChip(name);
  std::string offered;
  for (const Offer &offer : kOffers) {
    for (bool hasSuffix : {false, true}) {
      if (hasSuffix && offer.byteDot != ByteDot::WithSuffix)
        continue;
      std::string spelled = (offer.name + (hasSuffix ? "+dot" : "")).str();
      if (name == spelled)
        return selectOffer(offer, hasSuffix);
      offered += spelled + ", ";
    }
  }
  return llvm::createStringError("unknown target '" + name +
                                 "': expected cpu, " + offered +
                                 "cuda or cuda:sm_NN");
}

static TargetAttr describe(MLIRContext *context, const Selection &selection,
                           Variant variant, bool allowsThreads) {
  const Processor &processor = *variant.processor;
  const Platform &platform = *selection.platform;
  const Chip *chip = selection.chip;
  Dots dots = processor.dots;
  if (!variant.hasByteDot)
    dots.bytes = dots.bytesFeature = "";
  int64_t widest = selection.variants.size() > 1
                       ? selection.variants.front().processor->vectorBits
                       : 0;
  return TargetAttr::get(
      context, selection.name, platform.triple, platform.objectFormat,
      platform.pointerBits, platform.pointerBits, processor.cpu,
      processor.features, selection.tuneCpu, processor.level,
      processor.vectorBits, processor.vectorRegisters, widest,
      processor.lacksVectors, processor.hasFma, processor.hasMaximum,
      processor.widensFloat16,
      DotsAttr::get(context, dots.bytes, dots.bytesFeature, dots.wordPairs,
                    dots.bytePairs, dots.scalarPairs, dots.scalarBytes,
                    dots.across, dots.signedRows),
      selection.cacheBytes, processor.subnormals, platform.hasScarceMemory,
      platform.hasThreads && allowsThreads && !chip,
      chip ? CudaAttr::get(context, chip->sm, chip->ptx) : nullptr);
}

llvm::Error rnnabi::checkKnownTarget(StringRef name) {
  return selectTarget(name).takeError();
}

llvm::Expected<SmallVector<TargetAttr>>
rnnabi::getKnownVariants(MLIRContext *context, StringRef name,
                         bool allowsThreads) {
  llvm::Expected<Selection> selection = selectTarget(name);
  if (!selection)
    return selection.takeError();
  context->getOrLoadDialect<AbiDialect>();
  SmallVector<TargetAttr> variants;
  for (Variant variant : selection->variants)
    variants.push_back(describe(context, *selection, variant, allowsThreads));
  return variants;
}

llvm::Expected<TargetAttr> rnnabi::getKnownTarget(MLIRContext *context,
                                                  StringRef name) {
  auto variants = getKnownVariants(context, name, /*allowsThreads=*/true);
  if (!variants)
    return variants.takeError();
  return variants->back();
}

StringRef rnnabi::tripleOfKnownTarget(StringRef name) {
  std::optional<Selection> selection =
      llvm::expectedToOptional(selectTarget(name));
  return selection ? selection->platform->triple : "";
}
