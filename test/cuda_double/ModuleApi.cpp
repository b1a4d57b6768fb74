// Modules, their kernels, and launches.

#include "Driver.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

namespace cuda_double {

namespace {

/// The options of `cuModuleLoadDataEx` that have an effect.
class JitOptions {
public:
  JitOptions(unsigned count, const int *options, void **values) {
    for (unsigned i = 0; i < count; ++i) {
      if (options[i] < 0 || options[i] > kLastOption)
        fail(Result::InvalidValue, "option ", options[i], " is not modelled");
      this->values[options[i]] = values + i;
    }
  }

  void report(const std::string &error) const {
    writeLog(kInfoLog, "");
    writeLog(kErrorLog, error);
  }

private:
  /// Each is followed by the option for its size.
  static constexpr int kInfoLog = 3, kErrorLog = 5, kLastOption = 14;

  void writeLog(int option, const std::string &text) const {
    void **buffer = values[option], **size = values[option + 1];
    if (!buffer || !size || !*size)
      return;
    auto capacity = unsigned(reinterpret_cast<uintptr_t>(*size));
    std::snprintf(static_cast<char *>(*buffer), capacity, "%s", text.c_str());
    *size =
        reinterpret_cast<void *>(std::min<size_t>(text.size(), capacity - 1));
  }

  void **values[kLastOption + 1] = {};
};

} // namespace

/// Drivers 11.8, 12.0 and 13.0 brought PTX 7.8, 8.0 and 9.0.
static int newestPtxOf(int64_t driverVersion) {
  return int((driverVersion / 1000 - 4) * 10 + driverVersion % 1000 / 10);
}

static void checkHeader(const ModuleSyntax &syntax, const Settings &settings,
                        const JitOptions &options) {
  if (syntax.version > newestPtxOf(settings.driverVersion)) {
    options.report("the PTX version is newer than the driver");
    throw Refusal{Result::UnsupportedPtxVersion};
  }
  if (syntax.target > settings.computeCapability) {
    options.report(join("the target sm_", syntax.target,
                        " is above the device's sm_",
                        settings.computeCapability));
    throw Refusal{Result::InvalidPtx};
  }
}

static void loadContents(Driver &driver, Module &module,
                         const JitOptions &options) {
  ModuleSyntax syntax = parseModule(module.text);
  checkHeader(syntax, driver.settings, options);
  std::vector<uint64_t> addresses;
  for (const Variable &variable : syntax.variables) {
    addresses.push_back(0);
    if (variable.space == Space::Shared)
      continue;
    Allocation &allocation = driver.memory.allocate(
        variable.space == Space::Const ? Allocation::Constant
                                       : Allocation::Variable,
        module.context->device, variable.bytes);
    module.variables.push_back(&allocation);
    std::memset(allocation.data.get(), 0, variable.bytes);
    std::ranges::copy(variable.initialBytes, allocation.data.get());
    addresses.back() = allocation.address;
  }
  for (const FunctionSyntax &function : syntax.functions) {
    // A function that nothing calls is decoded too, for its errors.
    Kernel kernel = decodeKernel(syntax, function, addresses);
    kernel.moduleText = module.text;
    int64_t limit = kDefaultSharedLimit - kernel.shared.bytes;
    if (function.isKernel)
      module.functions.push_back({module.context, std::move(kernel), limit});
  }
}

static void releaseVariables(Driver &driver, Module &module) {
  for (Allocation *variable : module.variables)
    driver.memory.release(*variable);
}

static Module *loadModule(Driver &driver, const char *text,
                          const JitOptions &options) {
  auto module = std::make_unique<Module>();
  module->context = &driver.currentContext();
  module->text = &pointee(text);
  try {
    loadContents(driver, *module, options);
  } catch (const Fault &fault) {
    releaseVariables(driver, *module);
    options.report(fault.message);
    throw;
  }
  options.report("");
  for (Function &function : module->functions)
    driver.functions[&function] = &function;
  Module *handle = module.get();
  driver.modules[handle] = std::move(module);
  return handle;
}

CUDA_DOUBLE_API Result cuModuleLoadDataEx(Module **module, const char *text,
                                          unsigned count, int *options,
                                          void **values) {
  return serve(__func__, [&](Driver &driver) {
    Module *&result = pointee(module);
    result = loadModule(driver, text, JitOptions(count, options, values));
  });
}

CUDA_DOUBLE_API Result cuModuleUnload(void *handle) {
  return serve(__func__, [&](Driver &driver) {
    Module &module = findHandle(driver.modules, handle, "module");
    Context &context = *module.context;
    if (contextStack().empty() || contextStack().back() != &context)
      fail(Result::InvalidContext, "the module's context is not current");
    driver.runAll(&context);
    releaseVariables(driver, module);
    for (Function &function : module.functions)
      driver.functions.erase(&function);
    driver.modules.erase(handle);
    driver.usable(context);
  });
}

CUDA_DOUBLE_API Result cuModuleGetFunction(Function **result, void *handle,
                                           const char *name) {
  return serve(__func__, [&](Driver &driver) {
    Module &module = findHandle(driver.modules, handle, "module");
    driver.usable(*module.context);
    for (Function &function : module.functions)
      if (function.kernel.name == &pointee(name))
        return void(pointee(result) = &function);
    fail(Result::NotFound, "there is no kernel ", &pointee(name));
  });
}

static Function &findFunction(Driver &driver, const void *handle) {
  Context &context = driver.currentContext();
  Function &function = findHandle(driver.functions, handle, "function");
  if (function.context != &context)
    fail(Result::InvalidHandle, "the function is of another context");
  return function;
}

CUDA_DOUBLE_API Result cuFuncSetAttribute(void *handle, int attribute,
                                          int value) {
  return serve(__func__, [&](Driver &driver) {
    constexpr int kMostDynamicShared = 8, kPreferredCarveout = 9;
    Function &function = findFunction(driver, handle);
    if (attribute == kPreferredCarveout && value >= -1 && value <= 100)
      return;
    if (attribute != kMostDynamicShared || value < 0)
      fail(Result::InvalidValue, "attribute ", attribute, " cannot be ", value);
    if (value + int64_t(function.kernel.shared.bytes) >
        driver.settings.mostSharedPerBlock())
      throw Refusal{Result::InvalidValue};
    function.dynamicSharedLimit = value;
  });
}

static uint64_t mostThreadsOf(const Kernel &kernel) {
  const std::vector<uint64_t> &sizes = kernel.mostThreads;
  return sizes.empty() ? kMostThreadsPerBlock : sizes[0] * sizes[1] * sizes[2];
}

/// A setting stands in for the registers, which only the assembler can count.
static int64_t residentBlocks(const Settings &settings,
                              const Function &function, uint64_t threads,
                              uint64_t dynamicShared) {
  if (threads > mostThreadsOf(function.kernel) ||
      dynamicShared > uint64_t(function.dynamicSharedLimit))
    return 0;
  int64_t warps = (threads + kLanes - 1) / kLanes;
  int64_t shared =
      function.kernel.shared.bytes + dynamicShared + kReservedShared;
  return std::min({settings.blocksPerMultiprocessor,
                   settings.threadsPerMultiprocessor() / kLanes / warps,
                   settings.sharedPerMultiprocessor() / shared});
}

CUDA_DOUBLE_API Result cuOccupancyMaxActiveBlocksPerMultiprocessor(
    int *blocks, void *handle, int threads, size_t dynamicShared) {
  return serve(__func__, [&](Driver &driver) {
    if (threads <= 0)
      fail(Result::InvalidValue, "a block has ", threads, " threads");
    pointee(blocks) = int(residentBlocks(
        driver.settings, findFunction(driver, handle), threads, dynamicShared));
  });
}

static void checkLimits(const Settings &settings, const Function &function,
                        const Launch &launch) {
  const Kernel &kernel = function.kernel;
  auto refuse = [&](Result result, const auto &...parts) {
    fail(result, "kernel ", kernel.name, ": ", parts...);
  };
  for (int axis = 0; axis < 3; ++axis) {
    uint32_t blocks = launch.grid.sizes[axis];
    uint32_t threads = launch.block.sizes[axis];
    if (!blocks || blocks > kMostGridSizes[axis])
      refuse(Result::InvalidValue, "a grid cannot have size ", blocks);
    if (!threads || threads > kMostBlockSizes[axis])
      refuse(Result::InvalidValue, "a block cannot have size ", threads);
    if (!kernel.requiredThreads.empty() &&
        threads != kernel.requiredThreads[axis])
      refuse(Result::InvalidValue, "the block's size differs from .reqntid");
  }
  uint64_t threads = launch.block.count(), blocks = launch.grid.count();
  if (threads > kMostThreadsPerBlock || threads > mostThreadsOf(kernel))
    refuse(Result::InvalidValue, threads,
           " threads are over .maxntid or the device's limit");
  if (launch.dynamicSharedBytes > function.dynamicSharedLimit)
    refuse(Result::InvalidValue, launch.dynamicSharedBytes,
           " bytes of dynamic shared memory are over its limit of ",
           function.dynamicSharedLimit);
  if (blocks > 1 << kBlockBits)
    refuse(Result::NotSupported, blocks, " blocks are too many to simulate");
  if (!launch.isCooperative)
    return;
  if (!settings.cooperativeLaunch)
    refuse(Result::NotSupported, "the device has no cooperative launch");
  uint64_t resident =
      settings.multiprocessors *
      residentBlocks(settings, function, threads, launch.dynamicSharedBytes);
  if (blocks > resident)
    refuse(Result::CooperativeLaunchTooLarge, blocks, " blocks, but only ",
           resident, " can be resident");
}

static void queueLaunch(Driver &driver, void *handle, Extent grid, Extent block,
                        unsigned sharedBytes, bool isCooperative,
                        void *streamHandle, void **parameters) {
  Function &function = findFunction(driver, handle);
  Stream &stream = driver.findStream(streamHandle);
  if (stream.context != function.context)
    fail(Result::InvalidHandle, "the stream is of another context");
  const Layout &layout = function.kernel.parameters;
  Launch launch{&function.kernel,
                grid,
                block,
                sharedBytes,
                isCooperative,
                function.context->device,
                std::vector<uint8_t>(layout.bytes)};
  checkLimits(driver.settings, function, launch);
  for (const Segment &parameter : layout.segments) {
    auto *value = static_cast<uint8_t *>(pointee(parameters));
    ++parameters;
    std::memcpy(&launch.parameters[parameter.offset], &pointee(value),
                parameter.bytes);
  }
  driver.enqueue(stream, {[launch = std::move(launch), &driver] {
                   Cost cost = execute(launch, driver.memory,
                                       driver.settings.instructionLimit);
                   driver.counters["instructions"] += cost.instructions;
                   driver.counters["bytes_loaded"] += cost.bytesLoaded;
                 }});
  ++driver.counters["launches"];
  driver.counters["cooperative_launches"] += isCooperative;
}

CUDA_DOUBLE_API Result cuLaunchKernel(void *function, unsigned gridX,
                                      unsigned gridY, unsigned gridZ,
                                      unsigned blockX, unsigned blockY,
                                      unsigned blockZ, unsigned sharedBytes,
                                      void *stream, void **parameters,
                                      void **extra) {
  return serve(__func__, [&](Driver &driver) {
    if (extra)
      fail(Result::NotSupported, "extra options are not modelled");
    queueLaunch(driver, function, {{gridX, gridY, gridZ}},
                {{blockX, blockY, blockZ}}, sharedBytes, false, stream,
                parameters);
  });
}

CUDA_DOUBLE_API Result cuLaunchCooperativeKernel(
    void *function, unsigned gridX, unsigned gridY, unsigned gridZ,
    unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
    void *stream, void **parameters) {
  return serve(__func__, [&](Driver &driver) {
    queueLaunch(driver, function, {{gridX, gridY, gridZ}},
                {{blockX, blockY, blockZ}}, sharedBytes, true, stream,
                parameters);
  });
}

} // namespace cuda_double
