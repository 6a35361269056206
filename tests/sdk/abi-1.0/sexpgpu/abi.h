/* The sexpgpu plugin ABI, in C11.
 *
 * Versions  The major versions of host and plugin must match; a minor version only appends. Every
 *           struct that may grow starts with its size, and every array of them carries its stride.
 * Memory    Whoever allocates, frees. Arguments are borrowed for the call unless stated otherwise.
 * Errors    A call that fails reports why to its sx_error and returns SX_FAILED. Nothing unwinds.
 * Threads   The host never makes two calls on one object at once.
 */
#ifndef SEXPGPU_ABI_H
#define SEXPGPU_ABI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SX_ABI_MAJOR 1
#define SX_ABI_MINOR 0
#define SX_MAX_RANK 8

/* Tensors ------------------------------------------------------------------------------------- */

/* In memory, tensors are row-major without gaps, and a bool is one byte, 0 or 1. */
typedef enum sx_dtype { SX_F32, SX_BF16, SX_I32, SX_I64, SX_U8, SX_BOOL } sx_dtype;

/* Sizes are at least 1; those past the rank are 0. */
typedef struct sx_type {
  sx_dtype dtype;
  int32_t rank;
  int64_t dims[SX_MAX_RANK];
} sx_type;

/* Graphs -------------------------------------------------------------------------------------- */

/* The primitives, with their operands in (parentheses) and their attributes in [brackets]. */
typedef enum sx_op {
  SX_INPUT,    /* [number] */
  SX_CONSTANT, /* [elements...]: integers as they are, floats as the bits of a double */
  SX_IOTA,     /* each element's row-major position, as i32 or i64 */

  /* Pointwise. Operands have the node's shape and, unless noted, its dtype. Integers wrap. */
  SX_IDENTITY, /* [tag]: a variable of its own to differentiate in; never merged with another */
  SX_STOP_GRADIENT,
  SX_CAST, /* from any dtype: float to integer truncates and saturates, NaN is 0; bool is x != 0 */
  SX_NEG,
  SX_ABS,
  SX_EXP, /* this one to SX_FLOOR, and SX_POW, take floats only */
  SX_LOG,
  SX_SQRT,
  SX_TANH,
  SX_ERF,
  SX_SIN,
  SX_COS,
  SX_FLOOR,
  SX_NOT, /* bool, as are SX_AND and SX_OR; the arithmetic ones take no bool */
  SX_ADD,
  SX_SUB,
  SX_MUL,
  SX_DIV, /* integers round down, and x / 0 is 0 */
  SX_MOD, /* x - y floor(x / y), from the exact quotient; for integers, x mod 0 is x */
  SX_POW,
  SX_MAXIMUM, /* NaN if either is, as SX_MINIMUM and SX_MAX */
  SX_MINIMUM,
  SX_EQUAL, /* the comparisons take two operands of one dtype and give bool */
  SX_LESS,
  SX_LESS_EQUAL,
  SX_AND,
  SX_OR,
  SX_RANDOM, /* (key counter), i64: 63 random bits, as sx::random_bits in numeric.hpp defines */
  SX_SELECT, /* (bool if-true if-false) */

  /* Views of one operand. The node's type gives the sizes. */
  SX_RESHAPE,
  SX_TRANSPOSE, /* [axes...]: axis i of the result is axis axes[i] of the operand */
  SX_BROADCAST, /* same rank; axes of size 1 repeat */
  SX_SLICE,     /* [starts...] */
  SX_PAD,       /* [starts...]: zeros, with the operand at starts */
  SX_FLIP,      /* [axis] */

  SX_SUM,    /* same rank, over the axes where the node's size is 1; no bool */
  SX_MAX,    /* likewise */
  SX_CUMSUM, /* [axis], inclusive; no bool */
  SX_MATMUL, /* (a[batch... m k] b[batch... k n]), floats of one dtype; sums in f32 or better */
  SX_GATHER, /* (table[n rest...] ids) is [ids... rest...]; an id outside 0..n-1 reads zeros */
  SX_SCATTER_ADD, /* (table[n rest...] ids updates[ids... rest...]); an id outside adds nothing */

  /* (x ok), of one shape: x itself, and a fault if any of ok is false. `name` is the message. */
  SX_CHECK,

  /* (operands...): runs subgraph 0 on them. A back end may instead claim the node by its `name`.
   * Subgraph 1, if present, is its own gradient rule: from the operands, the results and the
   * first result's gradient to a gradient for each operand. Back ends ignore it.
   * With attributes, [1, settings...] as the bits of doubles, the node is native: only a kernel
   * pack can run it, and subgraph 0 just gives the results' types and fails a check. */
  SX_COMPOSITE,

  /* (carried... fixed...) [turns, carried count]: runs subgraph 0 `turns` times, at least once,
   * from (turn as i64[], carried..., fixed...) to (carried..., each...). The results are the last
   * carried values, then every `each` stacked along a new first axis. */
  SX_LOOP,

  /* (composite or loop) [number]: one result of that node, whose own type means nothing. */
  SX_RESULT,

  SX_OP_COUNT
} sx_op;

/* The form that recorded a node, and the calls that led there. */
typedef struct sx_origin {
  uint32_t size;
  uint32_t line, column, length; /* lines and columns count from 1 */
  uint32_t in_library;           /* nonzero where the file is a module's rather than the user's */
  const char* file;
  const char* callee;             /* the name that the form calls, or "" */
  const struct sx_origin* caller; /* or null */
} sx_origin;

/* A node's position in its graph. Operands come before their users. */
typedef uint32_t sx_id;

struct sx_graph;

typedef struct sx_node {
  sx_op op;
  uint32_t operand_count, attribute_count, subgraph_count;
  sx_type type;
  const sx_id* operands;
  const int64_t* attributes;
  const struct sx_graph* const* subgraphs;
  const char* name;        /* "" unless the primitive has one */
  const sx_origin* origin; /* or null */
} sx_node;

/* Immutable. The first input_count nodes are its inputs, in order; it refers to nothing outside. */
typedef struct sx_graph {
  uint32_t size;
  uint32_t node_stride, node_count, input_count, output_count;
  const sx_node* nodes;
  const sx_id* outputs;
} sx_graph;

/* Errors -------------------------------------------------------------------------------------- */

typedef enum sx_status { SX_OK, SX_FAILED } sx_status;

typedef struct sx_error {
  uint32_t size;
  void* context;
  void (*report)(void* context, const char* message, const sx_node* node_or_null);
} sx_error;

/* Kernel packs -------------------------------------------------------------------------------- */

/* Every address that a kernel is given is a multiple of this. */
#define SX_KERNEL_ALIGNMENT 16

typedef struct sx_layout {
  sx_type type;
  int64_t strides[SX_MAX_RANK]; /* in elements; 0 along a broadcast */
  uint32_t is_unread;           /* nonzero for an operand that the kernel does without */
} sx_layout;

/* An SX_MATMUL or SX_COMPOSITE, offered before fusion. Operands come laid out as they already lie
 * in memory, and results row-major. A pack may change any strides to those of a layout without
 * gaps, which costs a copy for an operand. The graph outlives the kernel; the layouts do not. */
typedef struct sx_offer {
  uint32_t size;
  sx_id id;
  const sx_graph* graph;
  uint32_t operand_count, result_count;
  sx_layout* operands;
  sx_layout* results;
  uint32_t threads;  /* that a kernel on the CPU may use */
  uint32_t will_run; /* 0 if no device is open, and the kernel is only described */
} sx_offer;

/* What a pack says of a kernel. */
typedef struct sx_terms {
  uint32_t size;
  const char* summary; /* a few words that tell it from the pack's others; lasts as it does */
  int64_t workspace_bytes;
  /* If not 0, the host compares the kernel with the node's definition, on the device, and does not
   * use it if they differ by more than this times a result's largest element. */
  double tolerance;
} sx_terms;

/* Device addresses. Results overlap nothing, and the workspace keeps nothing between calls. */
typedef struct sx_call {
  uint32_t size;
  void* const* operands; /* null where unread */
  void* const* results;
  void* workspace;
  /* On cuda, a CUstream that may be capturing: only enqueue work, and neither allocate nor wait.
   * Null on cpu, where the results must be there on return. */
  void* stream;
  const void* fault; /* for a collective node: an f32 that is 1 once a check has failed, else 0 */
} sx_call;

typedef struct sx_kernel sx_kernel;

/* On cuda, the device's context is current in `run`, and in `claim` if the kernel will run. */
typedef struct sx_pack {
  uint32_t size;
  /* Nonzero if no definition can stand in for these kernels: a node that the pack declines, or that
   * is compiled for another device, is then an error. */
  uint32_t is_required;
  const char* name;
  const char* device;           /* a back end's name */
  const char* const* operators; /* "matmul" or composites' names, then a null */
  /* Leaves `kernel` null to decline, and the next pack or the back end takes the node. */
  sx_status (*claim)(const sx_offer*, sx_terms* terms, sx_kernel** kernel, const sx_error*);
  void (*destroy)(sx_kernel*);
  sx_status (*run)(sx_kernel*, const sx_call*, const sx_error*);
} sx_pack;

/* The host's answer to a back end's offer. All of it outlives the plan or the executable. */
typedef struct sx_claim {
  uint32_t size;
  const char* summary; /* one line, which names the pack */
  int64_t workspace_bytes;
  sx_kernel* kernel;
  sx_status (*run)(sx_kernel*, const sx_call*, const sx_error*); /* null if no pack takes it */
} sx_claim;

typedef struct sx_packs sx_packs;

/* Back ends ----------------------------------------------------------------------------------- */

/* The first state_count outputs replace the first state_count inputs, in the same buffers. No
 * other output shares a buffer. */
typedef struct sx_program {
  uint32_t size;
  uint32_t state_count;
  const sx_graph* graph;
  /* If not 0, the back end recomputes values until its working memory is within this many bytes,
   * or is as small as it can make it. */
  int64_t working_limit;
  /* Null without kernel packs. While it describes or compiles, a back end may offer them any node;
   * the host fills in the offer's `threads` and `will_run`. */
  sx_status (*offer)(sx_packs*, const sx_offer*, sx_claim* claim, const sx_error*);
  sx_packs* packs;
} sx_program;

typedef struct sx_device_options {
  uint32_t size;
  uint32_t threads;         /* at least 1 */
  uint32_t profile;         /* nonzero to time each kernel */
  const char* target;       /* what follows the colon in the device's name, or "" */
  const char* cache_folder; /* for compiled kernels, not yet created; "" to keep none */
  uint32_t local_rank;      /* picks among a machine's devices, where there is no target */
} sx_device_options;

/* The first SX_CHECK that failed. From that execution on, no state changes. */
typedef struct sx_fault {
  uint32_t size;
  const sx_node* node; /* null if none has failed */
  int64_t turn;        /* of the outermost loop around the node, or 0 */
  int64_t position;    /* of the first element at fault, row-major */
  double value;        /* of that element */
} sx_fault;

typedef struct sx_kernel_info {
  uint32_t size;
  uint32_t node_count;
  const sx_node* const* nodes; /* what it computes, the most telling first */
  const char* summary;         /* one line */
  const char* code;            /* "" unless asked for */
  int64_t calls;               /* in one execution */
  double flops, bytes;         /* of one call */
  double seconds;              /* of all calls so far, in a profile */
} sx_kernel_info;

/* Receives a plan: its memory, then its kernels in the order that they run. */
typedef struct sx_plan_visitor {
  uint32_t size;
  uint32_t wants_code;
  void* context;
  void (*memory)(void* context, int64_t working_bytes); /* all but inputs and outputs */
  void (*kernel)(void* context, const sx_kernel_info* kernel);
} sx_plan_visitor;

typedef struct sx_device sx_device;
typedef struct sx_executable sx_executable;

/* Buffers are device addresses, which the host never reads. Calls take effect in order, but only
 * `download`, `synchronize` and `collect` must wait; `upload` is done with `from` on return.
 * Buffers and executables go before their device. */
typedef struct sx_backend {
  uint32_t size;
  const char* name;
  sx_status (*describe)(const sx_device_options*, const sx_program*, const sx_plan_visitor*,
                        const sx_error*); /* opens no device */
  sx_status (*open)(const sx_device_options*, sx_device** device, const sx_error*);
  void (*close)(sx_device*);
  sx_status (*allocate)(sx_device*, size_t bytes, void** buffer, const sx_error*);
  void (*release)(sx_device*, void* buffer);
  sx_status (*upload)(sx_device*, void* buffer, const void* from, size_t bytes, const sx_error*);
  sx_status (*download)(sx_device*, void* to, const void* buffer, size_t bytes, const sx_error*);
  /* The program's graph outlives the executable. */
  sx_status (*compile)(sx_device*, const sx_program*, sx_executable** executable, const sx_error*);
  void (*destroy)(sx_device*, sx_executable*);
  /* A buffer for every input and every output; those of the state are passed in both. */
  sx_status (*execute)(sx_device*, sx_executable*, void* const* inputs, void* const* outputs,
                       const sx_error*);
  sx_status (*synchronize)(sx_device*, sx_fault* fault, const sx_error*);
  sx_status (*profile)(sx_device*, sx_executable*, const sx_plan_visitor*, const sx_error*);

  /* May be null. The most bytes that buffers and working memory can take together. For a device on
   * which `allocate` may succeed though the memory is not there. */
  int64_t (*capacity)(sx_device*);

  /* Null unless the device works while the host goes on; then the host keeps it a step ahead.
   * `post` queues a copy of the fault, and of one f32 from each buffer, and does not wait.
   * `collect` waits only for the oldest post not yet collected. At most two are outstanding. */
  sx_status (*post)(sx_device*, uint32_t count, void* const* buffers, const sx_error*);
  sx_status (*collect)(sx_device*, float* values, sx_fault* fault, const sx_error*);
} sx_backend;

/* Modules ------------------------------------------------------------------------------------- */

/* Any value of the language. It lasts until the native function returns. */
typedef struct sx_value sx_value;

/* How a native function reaches the language. A call that fails gives null or SX_FAILED, as does
 * every later one, and the host reports that first failure. So only what is read needs a test. */
typedef struct sx_evaluator sx_evaluator;
struct sx_evaluator {
  uint32_t size;
  const sx_value* (*integer)(const sx_evaluator*, int64_t);
  const sx_value* (*real)(const sx_evaluator*, double);
  const sx_value* (*string)(const sx_evaluator*, const char*);
  /* A keyword such as ":f32", "true", "false", "nil", or any name that the module can see. */
  const sx_value* (*named)(const sx_evaluator*, const char* name);
  /* Calls the function of that name: "matmul", "+", "list", "shape", "state", "funcall"... */
  const sx_value* (*call)(const sx_evaluator*, const char* name, uint32_t count,
                          const sx_value* const* arguments);
  sx_status (*read_bool)(const sx_evaluator*, const sx_value*, uint32_t*);
  sx_status (*read_integer)(const sx_evaluator*, const sx_value*, int64_t*);
  sx_status (*read_real)(const sx_evaluator*, const sx_value*, double*); /* of any number */
  /* A string, or a keyword without its colon. */
  sx_status (*read_text)(const sx_evaluator*, const sx_value*, const char**);
  sx_status (*read_type)(const sx_evaluator*, const sx_value* tensor, sx_type*);
};

/* For C: SX_CALL(evaluator, "+", a, b), with at least one argument. */
#define SX_CALL(evaluator, name, ...)                                               \
  (evaluator)->call(evaluator, name,                                                \
                    sizeof((const sx_value*[]){__VA_ARGS__}) / sizeof(const void*), \
                    (const sx_value*[]){__VA_ARGS__})

/* It runs while the experiment is compiled, and builds graphs as a function in .sx does. */
typedef struct sx_function {
  uint32_t size;
  const char* usage; /* its name and parameters: "(scale x &key (by 2.0))" */
  const char* docstring;
  /* Takes a value for each parameter in turn, defaults filled in. Returns null if it fails. */
  const sx_value* (*call)(const sx_evaluator*, uint32_t count, const sx_value* const* arguments,
                          const sx_error*);
} sx_function;

typedef struct sx_module {
  uint32_t size;
  const char* name;   /* as given to `require` */
  const char* source; /* .sx text, or null; it is evaluated once the functions are defined */
  uint32_t function_count;
  const sx_function* const* functions;
} sx_module;

/* Encodings ----------------------------------------------------------------------------------- */

/* How a file stores numbers: little-endian, at any alignment. */
typedef enum sx_storage {
  SX_STORED_BOOL,
  SX_STORED_U8,
  SX_STORED_I8,
  SX_STORED_U16,
  SX_STORED_I16,
  SX_STORED_U32,
  SX_STORED_I32,
  SX_STORED_U64,
  SX_STORED_I64,
  SX_STORED_F16,
  SX_STORED_BF16,
  SX_STORED_F32,
  SX_STORED_F64,
  SX_STORED_TEXT /* the bytes of one UTF-8 string, at rank 1, for the host to tokenize */
} sx_storage;

/* Row-major without gaps. Sizes may be 0. The host checks the shape and converts the elements. */
typedef struct sx_array {
  sx_storage storage;
  int32_t rank;
  int64_t dims[SX_MAX_RANK];
  const void* elements;
} sx_array;

/* Named columns. They and their arrays last until the reader's next `next` or `close`. */
typedef struct sx_block {
  uint32_t size;
  uint32_t column_count;
  const char* const* columns;
  int64_t number; /* of the line or record, from 1; 0 at the end of the file */
  int64_t offset; /* for `seek`: the bytes before the block, once decompressed */
} sx_block;

typedef struct sx_reader sx_reader;

/* A stream gives a block for each record, and needs to hold only that one. A table gives a single
 * block, whose arrays have the records along their first axis: the host seeks in those, and touches
 * only the records that it uses, so they may be mapped from a file of any size.
 * The host adds the file, the block's number and the field to an error. */
typedef struct sx_encoding {
  uint32_t size;
  uint32_t is_table;
  const char* name;
  const char* unit; /* what errors call a record: "line", "record", "byte" */
  sx_status (*open)(const char* path, sx_reader** reader, const sx_error*);
  void (*close)(sx_reader*);
  /* If one block is at fault, sets its number before failing. */
  sx_status (*next)(sx_reader*, sx_block* block, const sx_error*);
  sx_status (*read)(sx_reader*, uint32_t column, sx_array* array, const sx_error*);
  /* Null, or a stream's way to skip ahead: `next` then gives the block that had these two. */
  sx_status (*seek)(sx_reader*, int64_t offset, int64_t number, const sx_error*);
  /* Null, or a table's way to give back the memory of the pages read so far. They stay readable. */
  void (*release_pages)(sx_reader*);
} sx_encoding;

/* Tokenizers ---------------------------------------------------------------------------------- */

typedef struct sx_tokens {
  uint32_t size;
  const int32_t* ids;
  size_t count;
  size_t consumed; /* the bytes that they stand for; on failure, those before the one at fault */
} sx_tokens;

typedef struct sx_vocabulary sx_vocabulary;

/* The ids and bytes that a call gives last until the next call on that vocabulary. */
typedef struct sx_tokenizer {
  uint32_t size;
  const char* name;
  sx_status (*open)(const char* const* files, uint32_t count, sx_vocabulary** vocabulary,
                    const sx_error*);
  void (*close)(sx_vocabulary*);
  int32_t (*id_count)(sx_vocabulary*);
  int32_t (*end_of_text)(sx_vocabulary*);
  /* If more text follows, it leaves the end whose ids that could change; the host passes that
   * again. So a text has the same ids wherever it is cut, even inside a character. */
  sx_status (*encode)(sx_vocabulary*, const char* text, size_t length, uint32_t more_follows,
                      sx_tokens* tokens, const sx_error*);
  sx_status (*decode)(sx_vocabulary*, int32_t id, const char** bytes, size_t* length,
                      const sx_error*);
} sx_tokenizer;

/* Sinks --------------------------------------------------------------------------------------- */

/* The results of one step, or of the evaluation after it. */
typedef struct sx_metrics {
  uint32_t size;
  uint32_t count;
  int64_t step;
  const char* const* names;
  const double* values;
} sx_metrics;

typedef struct sx_writer sx_writer;

/* A sink replaces nothing but its own earlier output, and that for good only in `commit`: closed
 * without one, as after a failed run, it puts the earlier output back. */
typedef struct sx_sink {
  uint32_t size;
  const char* name;
  sx_status (*open)(const char* destination, sx_writer** writer, const sx_error*);
  void (*close)(sx_writer*);
  sx_status (*write)(sx_writer*, const sx_metrics*, const sx_error*); /* may only buffer */
  sx_status (*flush)(sx_writer*, const sx_error*);
  sx_status (*commit)(sx_writer*, const sx_error*); /* follows a flush; writes may go on */
} sx_sink;

/* Collectives --------------------------------------------------------------------------------- */

/* A native node whose name starts with this is collective: the host claims it, and every rank must
 * run it. So a back end runs each once, in the graph's order, and even after a fault. */
#define SX_COLLECTIVE_PREFIX "sexpgpu/ranks:"

typedef struct sx_group sx_group;

/* Joins the processes of one launcher, which are its ranks. All make the same calls in the same
 * order. One that exits without `close` makes the launcher end the others. */
typedef struct sx_collective {
  uint32_t size;
  const char* name; /* that of the back end whose buffers it sums */
  sx_status (*open)(sx_group** group, uint32_t* rank, uint32_t* ranks, const sx_error*);
  void (*close)(sx_group*);

  /* In the host's memory, and done on return. `all` gets each rank's `bytes` in turn. */
  sx_status (*gather)(sx_group*, const void* own, void* all, size_t bytes, const sx_error*);
  sx_status (*broadcast)(sx_group*, void* data, size_t bytes, const sx_error*); /* from rank 0 */

  /* Comes once, just after the device is opened, and before any of the calls below. */
  sx_status (*connect)(sx_group*, const sx_error*);

  /* On device addresses, with a kernel's stream and under its rules. `start` begins to replace f32
   * values with their sums over the ranks, while other kernels run; every rank gets the same bits.
   * What follows `wait` on the stream sees the sums at that address. */
  sx_status (*copy)(sx_group*, void* to, const void* from, size_t bytes, void* stream,
                    const sx_error*);
  sx_status (*start)(sx_group*, void* values, size_t count, void* stream, const sx_error*);
  sx_status (*wait)(sx_group*, void* values, void* stream, const sx_error*);
} sx_collective;

/* Plugins ------------------------------------------------------------------------------------- */

typedef struct sx_host {
  uint32_t size;
  uint32_t abi_major, abi_minor;
} sx_host;

/* What a plugin offers. It and all that it points to last as long as the process. */
typedef struct sx_plugin {
  uint32_t size;
  uint32_t abi_major, abi_minor;
  uint32_t module_count;
  const sx_module* const* modules;
  uint32_t backend_count;
  const sx_backend* const* backends;
  uint32_t encoding_count;
  const sx_encoding* const* encodings;
  uint32_t sink_count;
  const sx_sink* const* sinks;
  uint32_t pack_count;
  const sx_pack* const* packs;
  uint32_t tokenizer_count;
  const sx_tokenizer* const* tokenizers;
  uint32_t collective_count;
  const sx_collective* const* collectives;
} sx_plugin;

/* The one symbol that a plugin exports. It returns null after reporting an error. */
__attribute__((visibility("default"))) const sx_plugin* sexpgpu_plugin(const sx_host* host,
                                                                       const sx_error* error);

#ifdef __cplusplus
}
#endif

#endif
