/* The C interface of a model compiled by rnnexport. */

#ifndef RNNEXPORT_HEADER_MODELNAME
#define RNNEXPORT_HEADER_MODELNAME

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The headers of all models share these definitions. */
#ifndef RNNEXPORT_ABI_VERSION
#define RNNEXPORT_ABI_VERSION 1
#define RNNEXPORT_MAX_RANK 8

typedef enum rnnexport_status {
  RNNEXPORT_OK = 0,
  /* A wrong rank, type, size, capacity or pointer. */
  RNNEXPORT_INVALID_ARGUMENT = 1,
  /* A check in the model failed, such as an index being in range. */
  RNNEXPORT_CHECK_FAILED = 2,
  RNNEXPORT_OUT_OF_MEMORY = 3,
  /* A saved state is damaged, too new, or from another model. */
  RNNEXPORT_INVALID_STATE = 4,
  RNNEXPORT_UNSUPPORTED_CPU = 5,
  /* There is no CUDA driver or device that can run the model. */
  RNNEXPORT_UNSUPPORTED_DEVICE = 6,
  /* The CUDA driver reported a failure. */
  RNNEXPORT_DEVICE_FAILED = 7,
  /* The stream's stop check ended the call. */
  RNNEXPORT_STOPPED = 8
} rnnexport_status;

enum rnnexport_dtype {
  RNNEXPORT_BOOL = 1, /* one byte, true unless 0 */
  RNNEXPORT_INT8,
  RNNEXPORT_INT16,
  RNNEXPORT_INT32,
  RNNEXPORT_INT64,
  RNNEXPORT_UINT8,
  RNNEXPORT_UINT16,
  RNNEXPORT_UINT32,
  RNNEXPORT_UINT64,
  RNNEXPORT_FLOAT16,
  RNNEXPORT_BFLOAT16,
  RNNEXPORT_FLOAT32,
  RNNEXPORT_FLOAT64
};

/* A dense row-major tensor, aligned to its element. */
typedef struct rnnexport_tensor {
  void *data;
  size_t capacity; /* the bytes available at data */
  int32_t dtype;   /* an rnnexport_dtype */
  int32_t rank;
  int64_t shape[RNNEXPORT_MAX_RANK];
} rnnexport_tensor;
#elif RNNEXPORT_ABI_VERSION != 1
#error "these models were compiled by incompatible versions of rnnexport"
#endif

/* More values of rnnexport_dtype, which a header of an earlier release may have
 * defined already. An element is its real part and then its imaginary part, as
 * in float _Complex and double _Complex, and is aligned as one of them is. */
#define RNNEXPORT_COMPLEX64 14
#define RNNEXPORT_COMPLEX128 15

/* MODELTENSORS */

/* One instance of the model's state and working memory. Streams share the
 * weights and may run at the same time; each is for one thread at a time. */
typedef struct MODELNAME_stream MODELNAME_stream;

/* The RNNEXPORT_ABI_VERSION that the library was built with. */
uint32_t MODELNAME_abi_version(void);

/* The model's inputs, outputs and state, as JSON. */
const char *MODELNAME_signature(void);

/* BEGINHEAP */
/* Makes a stream in the initial state. On failure *stream is null. */
rnnexport_status MODELNAME_create(MODELNAME_stream **stream);

/* Makes a stream with a copy of another's state and thread limit. */
rnnexport_status MODELNAME_clone(MODELNAME_stream *stream,
                                 MODELNAME_stream **copy);

/* ENDHEAP */
/* BEGINCPU */
/* Makes a stream in the initial state, with a thread limit of 1, in memory that
 * the caller keeps for it. The constants above give its alignment and size.
 * Such a stream takes no other memory. On failure *stream is null. */
rnnexport_status MODELNAME_create_in(void *memory, size_t bytes,
                                     MODELNAME_stream **stream);

/* The most of the caller's memory that the stream has needed so far, which is
 * enough for the same calls again. It is 0 for a stream on the heap. */
size_t MODELNAME_memory_peak(const MODELNAME_stream *stream);

/* ENDCPU */
/* Frees all that a stream has allocated. Null is allowed. */
void MODELNAME_destroy(MODELNAME_stream *stream);

/* Why the stream's last failed call failed; for null, why create did. */
const char *MODELNAME_error(const MODELNAME_stream *stream);

/* Limits the threads that a call uses. 0 allows every usable core, and 1
 * starts none. It may allocate their working memory. */
rnnexport_status MODELNAME_set_threads(MODELNAME_stream *stream,
                                       int32_t threads);

/* Has each run and reserve ask check whether to stop, which any answer but 0
 * means. It is asked on the calling thread: about once a millisecond, and with
 * isLast set just before a run changes the state. It may read or clone the
 * stream's state, which is still the old one. Null removes it. */
rnnexport_status MODELNAME_set_stop_check(MODELNAME_stream *stream,
                                          int32_t (*check)(void *data,
                                                           int32_t isLast),
                                          void *data);

/* Fills in each output's dtype, rank and shape, with -1 for a size that depends
 * on data. Reads no data or capacity, and changes none. */
rnnexport_status MODELNAME_output_shapes(MODELNAME_stream *stream,
                                         const rnnexport_tensor *inputs,
                                         rnnexport_tensor *outputs);

/* Runs the model, and fills in each output's dtype, rank and shape.
 *
 * The caller sets each output's data and capacity. With a capacity of 0 the
 * stream holds the output instead and sets data, which stays valid until the
 * stream's next run or reserve returns. An output or a mutated input must not
 * overlap another tensor.
 *
 * A failed call leaves the state and the inputs as they were. */
rnnexport_status MODELNAME_run(MODELNAME_stream *stream,
                               const rnnexport_tensor *inputs,
                               rnnexport_tensor *outputs);

/* Sets memory aside for inputs up to these sizes, so that a run on one thread
 * makes no allocation, lock or system call. It tries the model on the inputs,
 * taking null data as zeros, and changes neither them nor the state. If this
 * header states a stream's memory, it only checks them and touches each page.
 */
rnnexport_status MODELNAME_reserve(MODELNAME_stream *stream,
                                   const rnnexport_tensor *inputs);

/* Returns to the initial state. Never allocates. */
rnnexport_status MODELNAME_reset(MODELNAME_stream *stream);

/* Starts the model's random numbers afresh from this seed. Their generator is
 * part of the state, and starts as if seeded with 0. Does nothing in a model
 * that draws none. */
rnnexport_status MODELNAME_seed(MODELNAME_stream *stream, uint64_t seed);

/* Describes each state tensor. Its data is read-only, and valid until the state
 * next changes. */
rnnexport_status MODELNAME_get_state(MODELNAME_stream *stream,
                                     rnnexport_tensor *state);

/* Copies in a value for every state tensor, or on failure for none. */
rnnexport_status MODELNAME_set_state(MODELNAME_stream *stream,
                                     const rnnexport_tensor *state);

/* The bytes that save_state would write now. */
size_t MODELNAME_state_size(const MODELNAME_stream *stream);

/* Writes the state in a versioned format with a checksum. */
rnnexport_status MODELNAME_save_state(MODELNAME_stream *stream, void *buffer,
                                      size_t capacity);

/* Reads what save_state wrote. On failure the state stays as it was. */
rnnexport_status MODELNAME_restore_state(MODELNAME_stream *stream,
                                         const void *buffer, size_t size);

/* BEGINCUDA */
/* This model runs on a CUDA device. The functions above take host memory, and
 * return when their work is done. What reserve sets aside is device memory. */

/* Opens the device with that ordinal, and moves the stream and its state there.
 * A stream that has no device when it first needs one takes device 0. */
rnnexport_status MODELNAME_set_device(MODELNAME_stream *stream, int32_t device);

/* The ordinal of the stream's device, or -1 if it has none yet. */
int32_t MODELNAME_device(const MODELNAME_stream *stream);

/* As run, but queues the work on cudaStream, a CUstream or cudaStream_t of the
 * device's primary context, and after that of the stream's earlier calls.
 *
 * A tensor in device memory is used in place, and must live until the work is
 * done. A tensor in host memory is copied, and is not used after the return.
 * Outputs that the stream holds are in device memory.
 *
 * The call waits for the device only if the model has a size, branch or check
 * that depends on data, to copy to or from the host, or to grow its memory. */
rnnexport_status MODELNAME_run_async(MODELNAME_stream *stream,
                                     const rnnexport_tensor *inputs,
                                     rnnexport_tensor *outputs,
                                     void *cudaStream);

/* ENDCUDA */
/* MODELMETHODS */
#ifdef __cplusplus
}
#endif

#endif /* RNNEXPORT_HEADER_MODELNAME */
