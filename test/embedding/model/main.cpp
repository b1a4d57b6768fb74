#include "sum.h"

#include <cstdio>

int main() {
  sum_Stream stream;
  float x[] = {10, 20, 30}, calls[3] = {};
  auto [status, y, previous] = stream.run(x, calls);
  if (status != RNNEXPORT_OK)
    return 1;
  // CHECK: 11 22 33
  std::printf("%g %g %g\n", y[0], y[1], y[2]);
}
