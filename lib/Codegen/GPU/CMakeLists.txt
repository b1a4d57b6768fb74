rnnexport_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Gpu)
rnnexport_tablegen(LLVM/Passes.td LLVM/Passes.h.inc -gen-pass-decls -name GpuToLLVM)

rnnexport_library(RNNExportGpuCodegen
  Kernels/Elements.cpp
  Kernels/Kernel.cpp
  Kernels/LoopCache.cpp
  Kernels/Nvvm.cpp
  Kernels/ParallelLoops.cpp
  Kernels/Points.cpp
  Kernels/Routines.cpp
  Kernels/SharedState.cpp
  Kernels/Tiles.cpp
  LLVM/CallDeviceMath.cpp
  LLVM/LowerHost.cpp
  LLVM/LowerKernels.cpp
  Outline/DeviceScalars.cpp
  Outline/Launches.cpp
  Outline/OutlineKernels.cpp
  Outline/Placement.cpp
  Outline/Rounds.cpp
  Planning/Nest.cpp
  Planning/Routine.cpp
  Planning/Rows.cpp
  Planning/Schedule.cpp
  Planning/Stage.cpp
  Transforms/FormStages.cpp
  Transforms/HoistProducts.cpp
  Transforms/PrepareBuffers.cpp
  Transforms/StagePlan.cpp
  LINK RNNExportCommonCodegen RNNExportGpuDialect)
