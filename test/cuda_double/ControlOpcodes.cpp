// Branches, calls, barriers, and what the lanes of a warp do together.

#include "Decoder.h"
#include "Lanes.h"

namespace cuda_double {

static void decodeBranch(Decoder &decoder) {
  decoder.take("uni");
  decoder.emitBranch(decoder.operands(1)[0]);
}

static void decodeIndexedBranch(Decoder &decoder) {
  decoder.require(decoder.take("idx"));
  decoder.take("uni");
  decoder.addSource(decoder.operands(2)[0], kB32);
  decoder.emitIndexedBranch(decoder.operands(2)[1]);
}

static void decodeCall(Decoder &decoder) {
  decoder.take("uni");
  // Each of the two lists may be absent.
  std::vector<Operand> operands = decoder.operands();
  if (operands.empty() || operands[0].form != Operand::List)
    operands.insert(operands.begin(), Operand());
  if (operands.size() == 2)
    operands.emplace_back();
  if (operands.size() != 3)
    decoder.reject("expected a direct call");
  decoder.inlineCall(operands[1].name, operands[0].parts, operands[2].parts);
}

static void decodeReturn(Decoder &decoder) {
  decoder.take("uni");
  decoder.operands(0);
  decoder.emitReturn();
}

static void decodeExit(Decoder &decoder) {
  decoder.operands(0);
  decoder.emit(nullptr, Flow::Exit);
}

static void decodeTrap(Decoder &decoder) {
  decoder.operands(0);
  decoder.emit([](Warp &warp, const Instruction &instruction, Mask lanes) {
    warp.fail(instruction, firstLane(lanes), Result::LaunchFailed, "trap");
  });
}

static void decodeSleep(Decoder &decoder) {
  decoder.require(decoder.take("u32"));
  decoder.addSource(decoder.operands(1)[0], kB32);
  decoder.emit([](Warp &, const Instruction &, Mask) {});
}

/// A meeting of only some lanes orders nothing, which errs on the strict side.
static void runWarpBarrier(Warp &warp, const Instruction &, Mask lanes) {
  if (lanes == warp.live)
    warp.lastMeeting = warp.stamp = nextTime() + actorOf(warp.stamp);
}

template <bool IsAlwaysAligned>
static void decodeBarrier(Decoder &decoder) {
  const Operand &operand = decoder.operands(1)[0];
  decoder.require(decoder.take("sync"));
  if (IsAlwaysAligned && decoder.take("warp")) {
    decoder.addSource(operand, kB32);
    return decoder.emit(runWarpBarrier, Flow::Collective);
  }
  decoder.take("cta");
  if (operand.form != Operand::Integer || operand.value > 15)
    decoder.reject("expected a barrier's number");
  decoder.next.immediate = operand.value;
  bool isAligned = IsAlwaysAligned || decoder.take("aligned");
  decoder.emit(nullptr, isAligned ? Flow::AlignedBarrier : Flow::Barrier);
}

static void runShuffle(Warp &warp, const Instruction &instruction, Mask lanes) {
  enum { Up, Down, Butterfly, Index };
  int mode = instruction.modifiers.variant, first = instruction.resultCount;
  Source<uint32_t> values(warp, instruction, first);
  Source<int> choices(warp, instruction, first + 1);
  Source<int> shapes(warp, instruction, first + 2);
  Source<Mask> members(warp, instruction, first + 3);
  uint32_t results[kLanes] = {};
  Mask inRange = 0;
  forEachLane(lanes, [&](int lane) {
    int choice = choices[lane] & 31, segment = shapes[lane] >> 8 & 31;
    int limit = (lane & segment) | (shapes[lane] & 31 & ~segment);
    int from = mode == Up          ? lane - choice
               : mode == Down      ? lane + choice
               : mode == Butterfly ? lane ^ choice
                                   : (lane & segment) | (choice & ~segment);
    if (mode == Up ? from >= limit : from <= limit)
      inRange |= 1u << lane;
    else
      from = lane;
    if (!((lanes & members[lane]) >> from & 1))
      warp.fail(instruction, lane, Result::LaunchFailed, "missing lanes: lane ",
                from, " is read but takes no part");
    results[lane] = values[from];
  });
  setLanes(warp.at<uint32_t>(instruction.operands[0]), results, lanes);
  if (instruction.resultCount == 2)
    warp.setPredicate(instruction.operands[1], inRange, lanes);
}

static void decodeShuffle(Decoder &decoder) {
  decoder.require(decoder.take("sync") && decoder.take("b32"));
  decoder.next.modifiers.variant =
      uint8_t(decoder.takeRequired({"up", "down", "bfly", "idx"}));
  const std::vector<Operand> &operands = decoder.operands(5);
  if (operands[0].form == Operand::Pair) {
    decoder.addResult(operands[0].parts[0], kB32);
    decoder.addResult(operands[0].parts[1], kPredicate);
  } else {
    decoder.addResult(operands[0], kB32);
  }
  for (int i = 1; i < 5; ++i)
    decoder.addSource(operands[i], kB32);
  decoder.emit(runShuffle, Flow::Collective);
}

enum : uint8_t { kVoteAll, kVoteAny, kVoteUniform, kVoteBallot };

static void runVote(Warp &warp, const Instruction &instruction, Mask lanes) {
  int mode = instruction.modifiers.variant;
  Mask votes = *warp.at<Mask>(instruction.operands[1]);
  Source<Mask> members(warp, instruction, 2);
  forEachLane(lanes, [&](int lane) {
    Mask voters = members[lane] & lanes, ayes = votes & voters;
    bool answers[] = {ayes == voters, ayes != 0, ayes == voters || !ayes};
    if (mode == kVoteBallot)
      warp.at<Mask>(instruction.operands[0])[lane] = ayes;
    else
      warp.setPredicate(instruction.operands[0], -Mask(answers[mode]),
                        1u << lane);
  });
}

static void decodeVote(Decoder &decoder) {
  int mode = decoder.takeRequired({"all", "any", "uni", "ballot"});
  decoder.next.modifiers.variant = uint8_t(mode);
  Type type = mode == kVoteBallot ? kB32 : kPredicate;
  decoder.require(decoder.take("sync") && decoder.takeType() == type);
  const std::vector<Operand> &operands = decoder.operands(3);
  decoder.addResult(operands[0], type);
  decoder.addSource(operands[1], kPredicate);
  decoder.addSource(operands[2], kB32);
  decoder.emit(runVote, Flow::Collective);
}

void addControlOpcodes(OpcodeTable &table) {
  table.insert({{"bra", decodeBranch},
                {"brx", decodeIndexedBranch},
                {"call", decodeCall},
                {"ret", decodeReturn},
                {"exit", decodeExit},
                {"trap", decodeTrap},
                {"nanosleep", decodeSleep},
                {"bar", decodeBarrier<true>},
                {"barrier", decodeBarrier<false>},
                {"shfl", decodeShuffle},
                {"vote", decodeVote}});
}

} // namespace cuda_double
