#include "Footprint.h"

#include "llvm/Support/LEB128.h"

#include <map>
#include <set>

namespace mlir::rnnexport {

namespace ELF = llvm::ELF;
using llvm::expectedToOptional;
using llvm::object::ELFObjectFileBase;
using llvm::object::ELFSectionRef;
using llvm::object::SectionRef;
using llvm::object::SymbolRef;

namespace {
/// Its functions go by the numbers of their sections.
class CallGraph {
public:
  explicit CallGraph(const ELFObjectFileBase &object);

  /// None if a function recurses, or has a frame of unknown size.
  std::optional<uint64_t> stackBound();

private:
  struct Function {
    std::optional<uint64_t> frame, depth;
    std::set<uint64_t> callees;
    bool isEntered = false;
  };

  void readRelocations(SectionRef relocations, ELFSectionRef source);
  std::optional<uint64_t> depthOf(uint64_t number);

  const ELFObjectFileBase &object;
  std::map<uint64_t, Function> functions;
  std::set<uint64_t> exported, inTables, passedAround;
};
} // namespace

static std::optional<uint64_t> functionAt(SymbolRef symbol) {
  auto section = expectedToOptional(symbol.getSection());
  if (!section || *section == symbol.getObject()->section_end() ||
      !(*section)->isText())
    return std::nullopt;
  return (*section)->getIndex();
}

static bool isBranch(uint64_t relocation) {
  return llvm::is_contained({ELF::R_ARM_THM_CALL, ELF::R_ARM_THM_JUMP24,
                             ELF::R_ARM_THM_JUMP19, ELF::R_ARM_THM_JUMP11},
                            relocation);
}

CallGraph::CallGraph(const ELFObjectFileBase &object) : object(object) {
  for (llvm::object::ELFSymbolRef symbol : object.symbols())
    if (auto function = functionAt(symbol);
        function && symbol.getBinding() == ELF::STB_GLOBAL)
      exported.insert(*function);
  for (SectionRef section : object.sections())
    if (auto source = expectedToOptional(section.getRelocatedSection());
        source && *source != object.section_end())
      readRelocations(section, **source);
}

void CallGraph::readRelocations(SectionRef relocations, ELFSectionRef source) {
  bool holdsSizes = expectedToOptional(source.getName()) == kStackSizesSection;
  bool isRead = (source.getFlags() & ELF::SHF_ALLOC) &&
                source.getType() != ELF::SHT_ARM_EXIDX;
  for (const llvm::object::RelocationRef &each : relocations.relocations()) {
    if (each.getSymbol() == object.symbol_end())
      continue;
    std::optional<uint64_t> target = functionAt(*each.getSymbol());
    if (!target)
      continue;
    if (holdsSizes) {
      // An entry is the function's address, and then the size.
      llvm::StringRef size =
          expectedToOptional(source.getContents())
              .value_or("")
              .substr(each.getOffset() + object.getBytesInAddress());
      std::optional<uint64_t> &frame = functions[*target].frame;
      frame =
          frame.value_or(0) +
          llvm::decodeULEB128(size.bytes_begin(), nullptr, size.bytes_end());
    } else if (!source.isText()) {
      if (isRead)
        inTables.insert(*target);
    } else if (isBranch(each.getType())) {
      // Only a call, and not a jump, to its own section makes a new frame.
      if (*target != source.getIndex() || each.getType() == ELF::R_ARM_THM_CALL)
        functions[source.getIndex()].callees.insert(*target);
    } else if (*target != source.getIndex()) {
      passedAround.insert(*target);
    }
  }
}

std::optional<uint64_t> CallGraph::depthOf(uint64_t number) {
  Function &function = functions[number];
  if (std::exchange(function.isEntered, true) || !function.frame)
    return function.depth;
  uint64_t deepest = 0;
  for (uint64_t callee : function.callees) {
    std::optional<uint64_t> depth = depthOf(callee);
    if (!depth)
      return std::nullopt;
    deepest = std::max(deepest, *depth);
  }
  return function.depth = *function.frame + deepest;
}

// An object does not show where a pointer is called, so that may be at the end
// of any chain. The tables hold the model's methods, and none calls another.
std::optional<uint64_t> CallGraph::stackBound() {
  uint64_t bound = 0;
  for (const std::set<uint64_t> *group :
       {&exported, &inTables, &passedAround}) {
    uint64_t part = 0;
    for (uint64_t function : *group) {
      std::optional<uint64_t> depth = depthOf(function);
      if (!depth)
        return std::nullopt;
      part = group == &passedAround ? part + *depth : std::max(part, *depth);
    }
    bound += part;
  }
  return bound;
}

Footprint measureFootprint(const ELFObjectFileBase &object,
                           const llvm::json::Object &signature) {
  Footprint footprint;
  for (ELFSectionRef section : object.sections()) {
    uint64_t flags = section.getFlags();
    if (!(flags & ELF::SHF_ALLOC))
      continue;
    if (flags & ELF::SHF_WRITE)
      footprint.variableBytes += section.getSize();
    if (section.isText())
      footprint.codeBytes += section.getSize();
    else if (!section.isBSS())
      footprint.constantBytes += section.getSize();
  }
  footprint.needsWorkingMemory =
      signature.getBoolean("needs_working_memory").value_or(true);
  footprint.streamBytes =
      signature.getInteger("least_memory_bytes").value_or(0);
  footprint.stackBytes = CallGraph(object).stackBound();
  return footprint;
}

} // namespace mlir::rnnexport
