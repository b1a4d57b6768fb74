/* Calls each method of models/methods.mlir. */

#include "check.h"
#include "m.h"

int main(void) {
  float x[m_add_input_count_size_0] = {10, 20, 30};
  float pair[m_read_error_2_input_x_0_2_size_0] = {7, 8};
  rnnexport_tensor step = {x, sizeof x, RNNEXPORT_FLOAT32, 1, {3}};
  rnnexport_tensor held[m_read_error_output_count] = {{0}}, all = {0};
  m_stream *stream;
  CHECK(m_state_total_index == 0 && m_state_total_size_0 == 3);
  CHECK(m_create(&stream) == RNNEXPORT_OK);
  CHECK(m_add_run(stream, &step, NULL) == RNNEXPORT_OK);
  CHECK(m_read_error_run(stream, NULL, held) == RNNEXPORT_OK);
  const float *total = (float *)held[m_read_error_output_shapes_index].data;
  CHECK(total[2] == 33);

  /* The plain functions are the first method's. */
  CHECK(m_run(stream, &step, NULL) == RNNEXPORT_OK);

  rnnexport_tensor inputs[m_read_error_2_input_count];
  rnnexport_tensor last = {pair, sizeof pair, RNNEXPORT_FLOAT32, 1, {2}};
  inputs[m_read_error_2_input_x_0_index] = held[0];
  inputs[m_read_error_2_input_x_0_index].capacity = sizeof x;
  inputs[m_read_error_2_input_x_0_2_index] = last;
  CHECK(m_read_error_2_output_shapes(stream, inputs, &all) == RNNEXPORT_OK);
  CHECK(all.shape[0] == 8);
  CHECK(m_read_error_2_reserve(stream, inputs) == RNNEXPORT_OK);
  for (int call = 0; call < 3; ++call)
    CHECK(m_read_error_2_run(stream, inputs, &all) == RNNEXPORT_OK);
  const float *joined = (float *)all.data;
  CHECK(joined[2] == 63 && joined[5] == 33 && joined[7] == 8);

  /* An output may lie where another method's input did, but not on the state.
   */
  rnnexport_tensor state;
  CHECK(m_read_error_run(stream, NULL, &step) == RNNEXPORT_OK && x[0] == 21);
  CHECK(m_get_state(stream, &state) == RNNEXPORT_OK);
  CHECK(m_read_error_run(stream, NULL, &state) == RNNEXPORT_INVALID_ARGUMENT);
  CHECK(m_read_error_2_run(NULL, inputs, &all) == RNNEXPORT_INVALID_ARGUMENT);
  m_destroy(stream);
  return 0;
}
