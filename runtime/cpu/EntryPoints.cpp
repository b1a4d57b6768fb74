// The functions of a library for a CPU. Those that generated code calls on each
// step are in CpuStream.cpp, where the stream's methods can be inlined.

#include "cpu/CpuStream.h"

using TargetStream = model_runtime::CpuStream;
#include "core/EntryPoints.h"
