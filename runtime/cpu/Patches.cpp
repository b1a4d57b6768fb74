// Results that are an argument with a few parts overwritten, at a cost in
// proportion to those parts.
//
// State is written in its twin, which lags only by what the last call wrote. An
// input is the caller's to change between calls, so it has no twin: it is
// written in place, and its pending buffer keeps the old lines.

#include "cpu/CpuStream.h"
#include "platform/Freestanding.h"

namespace model_runtime {

void *CpuStream::beginPatch(Size index, Size bytes) {
  Size target = model.results[index].partner;
  Patch &patch = patches()[target];
  Buffer &pending = slots()[target].storage.pending;
  void *old = arguments()[target].data;
  // A cache that starts anew at another size has nothing of the old one.
  bool isResized =
      bytes != byteSize(model.arguments[target], arguments()[target].shape);
  patch.isTwinAlike &= !isResized;
  if (patch.isTwinAlike) {
    patch.marks.copy(pending.data(), old);
    patch.marks.clear();
    return results()[index].data = pending.data();
  }
  if (!pending.ensure(region, bytes) || !patch.marks.restart(region, bytes))
    return outOfMemory(bytes);
  if (patchesInput(index) && !isTrial && bytes != 0)
    return results()[index].data = old;
  copyBytes(pending.data(), old, isResized ? 0 : bytes);
  patch.isTwinAlike = !patchesInput(index) && !isResized;
  return results()[index].data = pending.data();
}

/// Visits the offset of each run that the first `rank` axes lead to.
template <typename Visit>
static void forEachStart(Size offset, Size width, Size rank,
                         const int64_t *axes, const Visit &visit) {
  if (rank == 0)
    return visit(offset);
  for (Size i = 0; i < axes[0]; ++i)
    forEachStart(offset + i * Size(axes[1]) * width, width, rank - 1, axes + 2,
                 visit);
}

void CpuStream::willWrite(Size index, void *first, Size rank,
                          const int64_t *axes) {
  bool isInput = patchesInput(index);
  if (isInput && isTrial)
    return;
  for (Size axis = 0; axis < rank; ++axis)
    if (axes[2 * axis] <= 0)
      return;
  Size run = 1;
  for (; rank > 0 && (axes[2 * rank - 2] == 1 || axes[2 * rank - 1] == run);
       --rank)
    run *= Size(axes[2 * rank - 2]);

  Size target = model.results[index].partner;
  Slot &slot = slots()[target];
  auto *tensor = static_cast<char *>(results()[index].data);
  auto *backup =
      isInput ? static_cast<char *>(slot.storage.pending.data()) : nullptr;
  Size width = abi::kElementTypes[model.results[index].dtype].partBytes();
  forEachStart(Size(static_cast<char *>(first) - tensor), width, rank, axes,
               [&](Size offset) {
                 patches()[target].marks.add(offset, run * width, tensor,
                                             backup);
               });
}

Size CpuStream::patchedInputLines() const {
  Size lines = 0;
  for (Size i = model.stateCount; i < model.argumentCount; ++i)
    lines += patches()[i].marks.lineCount();
  return lines;
}

void CpuStream::exchangeInputs() {
  for (Size i = model.stateCount; i < model.argumentCount; ++i)
    patches()[i].marks.exchange(arguments()[i].data,
                                slots()[i].storage.pending.data());
}

void CpuStream::restoreInputs() {
  for (Size i = model.stateCount; i < model.argumentCount; ++i) {
    patches()[i].marks.copy(arguments()[i].data,
                            slots()[i].storage.pending.data());
    patches()[i].marks.clear();
  }
}

} // namespace model_runtime

using namespace model_runtime;

void rnnexport_rt_will_write(abi::Context *context, int64_t index, void *first,
                             int64_t rank, const int64_t *axes) {
  reinterpret_cast<CpuStream *>(context)->willWrite(Size(index), first,
                                                    Size(rank), axes);
}
