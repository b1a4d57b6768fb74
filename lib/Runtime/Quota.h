// The processor time that control groups allow this process.

#ifndef RNNEXPORT_LIB_RUNTIME_QUOTA_H
#define RNNEXPORT_LIB_RUNTIME_QUOTA_H

#include <stdint.h>

namespace model_runtime {

/// The whole cores in the smallest quota of the process's cgroup and of the
/// parents that it can see, or INT64_MAX if none has one.
int64_t coresInQuota();

} // namespace model_runtime

#endif // RNNEXPORT_LIB_RUNTIME_QUOTA_H
