/* Runs the layer "layer" on a [steps, batch, width] input from standard input,
   and writes its output sequence to standard output. */

#include "layer.h"

#include <stdio.h>
#include <stdlib.h>

int main(int count, char **sizes) {
  static float x[1 << 16];
  if (count != 4)
    return 2;
  size_t bytes = fread(x, 1, sizeof x, stdin);
  rnnexport_tensor inputs[layer_input_count] = {
      {x,
       bytes,
       RNNEXPORT_FLOAT32,
       3,
       {atoi(sizes[1]), atoi(sizes[2]), atoi(sizes[3])}}};
  rnnexport_tensor outputs[layer_output_count] = {{0}};
  layer_stream *stream;
  if (layer_create(&stream) || layer_run(stream, inputs, outputs)) {
    fputs(layer_error(stream), stderr);
    return 1;
  }
  const int64_t *shape = outputs[0].shape;
  fwrite(outputs[0].data, sizeof(float),
         (size_t)(shape[0] * shape[1] * shape[2]), stdout);
  layer_destroy(stream);
  return 0;
}
