#include "Routines.h"
#include "Support/Index.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

static void repeatOneTrip(Kernel &kernel, Operation &op,
                          ArrayRef<scf::ForOp> loops) {
  auto loop = dyn_cast<scf::ForOp>(op);
  if (loop && llvm::is_contained(loops, loop)) {
    for (Operation &nested : loop.getBody()->without_terminator())
      repeatOneTrip(kernel, nested, loops);
    return;
  }
  kernel.repeat(op, [&](Block &block) {
    for (Operation &nested : block)
      repeatOneTrip(kernel, nested, loops);
  });
}

void rnngpu::launchParallelLoops(KernelSet &set, ImplicitLocOpBuilder &host,
                                 Operation *nest, ArrayRef<scf::ForOp> loops) {
  auto trips = llvm::map_to_vector(loops, [&](scf::ForOp loop) {
    Index span = Index(host, loop.getUpperBound()) - loop.getLowerBound();
    return Layouts().number(
        span.max(span.constant(0)).ceilDiv(loop.getStep()).folded());
  });
  Polynomial total = Polynomial::product(trips);

  Kernel kernel(set, host, "loops");
  Index start = kernel.block() * kThreads;
  Index linear = start + kernel.thread();
  kernel.when(kernel.less(linear, kernel.number(total)), [&] {
    for (auto [position, trip] :
         llvm::enumerate(kernel.delinearize(linear, trips))) {
      scf::ForOp loop = loops[position];
      Value counter =
          Index(kernel.builder, trip) * kernel.scalar(loop.getStep()) +
          kernel.scalar(loop.getLowerBound());
      kernel.values.map(loop.getInductionVar(), counter);
    }
    repeatOneTrip(kernel, *nest, loops);
  });
  kernel.launch(Index(host, total.build(host)).ceilDiv(Index(host, kThreads)));
}
