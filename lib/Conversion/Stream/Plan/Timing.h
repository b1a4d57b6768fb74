// What the callers of a stream need to know of its rates and delays.

#ifndef RNNEXPORT_LIB_CONVERSION_STREAM_PLAN_TIMING_H
#define RNNEXPORT_LIB_CONVERSION_STREAM_PLAN_TIMING_H

#include "Plan.h"
#include "rnnexport/Dialect/RNNExport/IR/StreamAttributes.h"

namespace mlir::rnnexport::stream {

/// After how many input steps all flows repeat their pattern.
int64_t frameOf(const Plan &plan);

/// The most input steps that an output waits for. What each op adds to that is
/// a remark.
int64_t lookaheadOf(const Plan &plan);

TimeInfo describeInput(const Plan &plan, const Flow &input, int64_t frame);
TimeInfo describeOutput(const Plan &plan, const Flow &output, int64_t frame);

} // namespace mlir::rnnexport::stream

#endif // RNNEXPORT_LIB_CONVERSION_STREAM_PLAN_TIMING_H
