// Results that are an argument with a few parts overwritten, at a cost in
// proportion to those parts.
//
// State is written in its twin, which lags only by what the last call wrote. An
// input is the caller's to change between calls, so it has no twin: it is
// written in place, and its pending buffer keeps the old lines.

#include "cpu/CpuStream.h"
#include "platform/Freestanding.h"

namespace model_runtime {

void *CpuStream::beginPatch(int64_t index, int64_t bytes) {
  int64_t target = model.results[index].partner;
  Slot &slot = slots()[target];
  Buffer &pending = slot.storage.pending;
  void *old = arguments()[target].data;
  // A cache that starts anew at another size has nothing of the old one.
  bool isResized =
      bytes != byteSize(model.arguments[target], arguments()[target].shape);
  slot.isTwinAlike &= !isResized;
  if (slot.isTwinAlike) {
    slot.marks.copy(pending.data(), old);
    slot.marks.clear();
    return results()[index].data = pending.data();
  }
  if (!pending.ensure(bytes) || !slot.marks.restart(bytes))
    return outOfMemory(bytes);
  if (patchesInput(index) && !isTrial && bytes != 0)
    return results()[index].data = old;
  copyBytes(pending.data(), old, isResized ? 0 : bytes);
  slot.isTwinAlike = !patchesInput(index) && !isResized;
  return results()[index].data = pending.data();
}

/// Visits the offset of each run that the first `rank` axes lead to.
template <typename Visit>
static void forEachStart(int64_t offset, int64_t width, int64_t rank,
                         const int64_t *axes, const Visit &visit) {
  if (rank == 0)
    return visit(offset);
  for (int64_t i = 0; i < axes[0]; ++i)
    forEachStart(offset + i * axes[1] * width, width, rank - 1, axes + 2,
                 visit);
}

void CpuStream::willWrite(int64_t index, void *first, int64_t rank,
                          const int64_t *axes) {
  bool isInput = patchesInput(index);
  if (isInput && isTrial)
    return;
  for (int64_t axis = 0; axis < rank; ++axis)
    if (axes[2 * axis] <= 0)
      return;
  int64_t run = 1;
  for (; rank > 0 && (axes[2 * rank - 2] == 1 || axes[2 * rank - 1] == run);
       --rank)
    run *= axes[2 * rank - 2];

  Slot &slot = slots()[model.results[index].partner];
  auto *tensor = static_cast<char *>(results()[index].data);
  auto *backup =
      isInput ? static_cast<char *>(slot.storage.pending.data()) : nullptr;
  int64_t width = abi::kElementTypes[model.results[index].dtype].partBytes();
  forEachStart(static_cast<char *>(first) - tensor, width, rank, axes,
               [&](int64_t offset) {
                 slot.marks.add(offset, run * width, tensor, backup);
               });
}

int64_t CpuStream::patchedInputLines() const {
  int64_t lines = 0;
  for (int64_t i = model.stateCount; i < model.argumentCount; ++i)
    lines += slots()[i].marks.lineCount();
  return lines;
}

void CpuStream::exchangeInputs() {
  for (int64_t i = model.stateCount; i < model.argumentCount; ++i)
    slots()[i].marks.exchange(arguments()[i].data,
                              slots()[i].storage.pending.data());
}

void CpuStream::restoreInputs() {
  for (int64_t i = model.stateCount; i < model.argumentCount; ++i) {
    slots()[i].marks.copy(arguments()[i].data,
                          slots()[i].storage.pending.data());
    slots()[i].marks.clear();
  }
}

} // namespace model_runtime

using namespace model_runtime;

void rnnexport_rt_will_write(abi::Context *context, int64_t index, void *first,
                             int64_t rank, const int64_t *axes) {
  reinterpret_cast<CpuStream *>(context)->willWrite(index, first, rank, axes);
}
