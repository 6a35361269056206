/* Compiles the ABI as C11 and pins its layout. A change here breaks every plugin already built. */
#include <sexpgpu/abi.h>

#define PIN(type, member, offset) \
  _Static_assert(offsetof(type, member) == (offset), #type "." #member)
#define PIN_VALUE(enumerator, value) _Static_assert((enumerator) == (value), #enumerator)

PIN_VALUE(SX_F32, 0);
PIN_VALUE(SX_BF16, 1);
PIN_VALUE(SX_I32, 2);
PIN_VALUE(SX_I64, 3);
PIN_VALUE(SX_U8, 4);
PIN_VALUE(SX_BOOL, 5);

PIN_VALUE(SX_INPUT, 0);
PIN_VALUE(SX_CONSTANT, 1);
PIN_VALUE(SX_IOTA, 2);
PIN_VALUE(SX_IDENTITY, 3);
PIN_VALUE(SX_STOP_GRADIENT, 4);
PIN_VALUE(SX_CAST, 5);
PIN_VALUE(SX_NEG, 6);
PIN_VALUE(SX_ABS, 7);
PIN_VALUE(SX_EXP, 8);
PIN_VALUE(SX_LOG, 9);
PIN_VALUE(SX_SQRT, 10);
PIN_VALUE(SX_TANH, 11);
PIN_VALUE(SX_ERF, 12);
PIN_VALUE(SX_SIN, 13);
PIN_VALUE(SX_COS, 14);
PIN_VALUE(SX_FLOOR, 15);
PIN_VALUE(SX_NOT, 16);
PIN_VALUE(SX_ADD, 17);
PIN_VALUE(SX_SUB, 18);
PIN_VALUE(SX_MUL, 19);
PIN_VALUE(SX_DIV, 20);
PIN_VALUE(SX_MOD, 21);
PIN_VALUE(SX_POW, 22);
PIN_VALUE(SX_MAXIMUM, 23);
PIN_VALUE(SX_MINIMUM, 24);
PIN_VALUE(SX_EQUAL, 25);
PIN_VALUE(SX_LESS, 26);
PIN_VALUE(SX_LESS_EQUAL, 27);
PIN_VALUE(SX_AND, 28);
PIN_VALUE(SX_OR, 29);
PIN_VALUE(SX_RANDOM, 30);
PIN_VALUE(SX_SELECT, 31);
PIN_VALUE(SX_RESHAPE, 32);
PIN_VALUE(SX_TRANSPOSE, 33);
PIN_VALUE(SX_BROADCAST, 34);
PIN_VALUE(SX_SLICE, 35);
PIN_VALUE(SX_PAD, 36);
PIN_VALUE(SX_FLIP, 37);
PIN_VALUE(SX_SUM, 38);
PIN_VALUE(SX_MAX, 39);
PIN_VALUE(SX_CUMSUM, 40);
PIN_VALUE(SX_MATMUL, 41);
PIN_VALUE(SX_GATHER, 42);
PIN_VALUE(SX_SCATTER_ADD, 43);
PIN_VALUE(SX_CHECK, 44);
PIN_VALUE(SX_COMPOSITE, 45);
PIN_VALUE(SX_LOOP, 46);
PIN_VALUE(SX_RESULT, 47);

PIN_VALUE(SX_OK, 0);
PIN_VALUE(SX_FAILED, 1);

PIN_VALUE(SX_STORED_BOOL, 0);
PIN_VALUE(SX_STORED_U8, 1);
PIN_VALUE(SX_STORED_I8, 2);
PIN_VALUE(SX_STORED_U16, 3);
PIN_VALUE(SX_STORED_I16, 4);
PIN_VALUE(SX_STORED_U32, 5);
PIN_VALUE(SX_STORED_I32, 6);
PIN_VALUE(SX_STORED_U64, 7);
PIN_VALUE(SX_STORED_I64, 8);
PIN_VALUE(SX_STORED_F16, 9);
PIN_VALUE(SX_STORED_BF16, 10);
PIN_VALUE(SX_STORED_F32, 11);
PIN_VALUE(SX_STORED_F64, 12);
PIN_VALUE(SX_STORED_TEXT, 13);

_Static_assert(sizeof(sx_type) == 72 && sizeof(sx_array) == 80 && sizeof(sx_layout) == 144,
               "these carry no size");

PIN(sx_type, dtype, 0);
PIN(sx_type, rank, 4);
PIN(sx_type, dims, 8);

PIN(sx_origin, size, 0);
PIN(sx_origin, line, 4);
PIN(sx_origin, column, 8);
PIN(sx_origin, length, 12);
PIN(sx_origin, in_library, 16);
PIN(sx_origin, file, 24);
PIN(sx_origin, callee, 32);
PIN(sx_origin, caller, 40);

PIN(sx_node, op, 0);
PIN(sx_node, operand_count, 4);
PIN(sx_node, attribute_count, 8);
PIN(sx_node, subgraph_count, 12);
PIN(sx_node, type, 16);
PIN(sx_node, operands, 88);
PIN(sx_node, attributes, 96);
PIN(sx_node, subgraphs, 104);
PIN(sx_node, name, 112);
PIN(sx_node, origin, 120);

PIN(sx_graph, size, 0);
PIN(sx_graph, node_stride, 4);
PIN(sx_graph, node_count, 8);
PIN(sx_graph, input_count, 12);
PIN(sx_graph, output_count, 16);
PIN(sx_graph, nodes, 24);
PIN(sx_graph, outputs, 32);

PIN(sx_error, size, 0);
PIN(sx_error, context, 8);
PIN(sx_error, report, 16);

PIN(sx_layout, type, 0);
PIN(sx_layout, strides, 72);
PIN(sx_layout, is_unread, 136);

PIN(sx_offer, size, 0);
PIN(sx_offer, id, 4);
PIN(sx_offer, graph, 8);
PIN(sx_offer, operand_count, 16);
PIN(sx_offer, result_count, 20);
PIN(sx_offer, operands, 24);
PIN(sx_offer, results, 32);
PIN(sx_offer, threads, 40);
PIN(sx_offer, will_run, 44);

PIN(sx_terms, size, 0);
PIN(sx_terms, summary, 8);
PIN(sx_terms, workspace_bytes, 16);
PIN(sx_terms, tolerance, 24);

PIN(sx_call, size, 0);
PIN(sx_call, operands, 8);
PIN(sx_call, results, 16);
PIN(sx_call, workspace, 24);
PIN(sx_call, stream, 32);
PIN(sx_call, fault, 40);

PIN(sx_pack, size, 0);
PIN(sx_pack, is_required, 4);
PIN(sx_pack, name, 8);
PIN(sx_pack, device, 16);
PIN(sx_pack, operators, 24);
PIN(sx_pack, claim, 32);
PIN(sx_pack, destroy, 40);
PIN(sx_pack, run, 48);

PIN(sx_claim, size, 0);
PIN(sx_claim, summary, 8);
PIN(sx_claim, workspace_bytes, 16);
PIN(sx_claim, kernel, 24);
PIN(sx_claim, run, 32);

PIN(sx_program, size, 0);
PIN(sx_program, state_count, 4);
PIN(sx_program, graph, 8);
PIN(sx_program, working_limit, 16);
PIN(sx_program, offer, 24);
PIN(sx_program, packs, 32);

PIN(sx_device_options, size, 0);
PIN(sx_device_options, threads, 4);
PIN(sx_device_options, profile, 8);
PIN(sx_device_options, target, 16);
PIN(sx_device_options, cache_folder, 24);
PIN(sx_device_options, local_rank, 32);

PIN(sx_fault, size, 0);
PIN(sx_fault, node, 8);
PIN(sx_fault, turn, 16);
PIN(sx_fault, position, 24);
PIN(sx_fault, value, 32);

PIN(sx_kernel_info, size, 0);
PIN(sx_kernel_info, node_count, 4);
PIN(sx_kernel_info, nodes, 8);
PIN(sx_kernel_info, summary, 16);
PIN(sx_kernel_info, code, 24);
PIN(sx_kernel_info, calls, 32);
PIN(sx_kernel_info, flops, 40);
PIN(sx_kernel_info, bytes, 48);
PIN(sx_kernel_info, seconds, 56);

PIN(sx_plan_visitor, size, 0);
PIN(sx_plan_visitor, wants_code, 4);
PIN(sx_plan_visitor, context, 8);
PIN(sx_plan_visitor, memory, 16);
PIN(sx_plan_visitor, kernel, 24);

PIN(sx_backend, size, 0);
PIN(sx_backend, name, 8);
PIN(sx_backend, describe, 16);
PIN(sx_backend, open, 24);
PIN(sx_backend, close, 32);
PIN(sx_backend, allocate, 40);
PIN(sx_backend, release, 48);
PIN(sx_backend, upload, 56);
PIN(sx_backend, download, 64);
PIN(sx_backend, compile, 72);
PIN(sx_backend, destroy, 80);
PIN(sx_backend, execute, 88);
PIN(sx_backend, synchronize, 96);
PIN(sx_backend, profile, 104);
PIN(sx_backend, capacity, 112);
PIN(sx_backend, post, 120);
PIN(sx_backend, collect, 128);

PIN(sx_module, size, 0);
PIN(sx_module, name, 8);
PIN(sx_module, source, 16);
PIN(sx_module, function_count, 24);
PIN(sx_module, functions, 32);

PIN(sx_function, size, 0);
PIN(sx_function, usage, 8);
PIN(sx_function, docstring, 16);
PIN(sx_function, call, 24);

PIN(sx_evaluator, size, 0);
PIN(sx_evaluator, integer, 8);
PIN(sx_evaluator, real, 16);
PIN(sx_evaluator, string, 24);
PIN(sx_evaluator, named, 32);
PIN(sx_evaluator, call, 40);
PIN(sx_evaluator, read_bool, 48);
PIN(sx_evaluator, read_integer, 56);
PIN(sx_evaluator, read_real, 64);
PIN(sx_evaluator, read_text, 72);
PIN(sx_evaluator, read_type, 80);

PIN(sx_array, storage, 0);
PIN(sx_array, rank, 4);
PIN(sx_array, dims, 8);
PIN(sx_array, elements, 72);

PIN(sx_block, size, 0);
PIN(sx_block, column_count, 4);
PIN(sx_block, columns, 8);
PIN(sx_block, number, 16);
PIN(sx_block, offset, 24);

PIN(sx_encoding, size, 0);
PIN(sx_encoding, is_table, 4);
PIN(sx_encoding, name, 8);
PIN(sx_encoding, unit, 16);
PIN(sx_encoding, open, 24);
PIN(sx_encoding, close, 32);
PIN(sx_encoding, next, 40);
PIN(sx_encoding, read, 48);
PIN(sx_encoding, seek, 56);
PIN(sx_encoding, release_pages, 64);

PIN(sx_tokens, size, 0);
PIN(sx_tokens, ids, 8);
PIN(sx_tokens, count, 16);
PIN(sx_tokens, consumed, 24);

PIN(sx_tokenizer, size, 0);
PIN(sx_tokenizer, name, 8);
PIN(sx_tokenizer, open, 16);
PIN(sx_tokenizer, close, 24);
PIN(sx_tokenizer, id_count, 32);
PIN(sx_tokenizer, end_of_text, 40);
PIN(sx_tokenizer, encode, 48);
PIN(sx_tokenizer, decode, 56);

PIN(sx_metrics, size, 0);
PIN(sx_metrics, count, 4);
PIN(sx_metrics, step, 8);
PIN(sx_metrics, names, 16);
PIN(sx_metrics, values, 24);

PIN(sx_sink, size, 0);
PIN(sx_sink, name, 8);
PIN(sx_sink, open, 16);
PIN(sx_sink, close, 24);
PIN(sx_sink, write, 32);
PIN(sx_sink, flush, 40);
PIN(sx_sink, commit, 48);

PIN(sx_collective, size, 0);
PIN(sx_collective, name, 8);
PIN(sx_collective, open, 16);
PIN(sx_collective, close, 24);
PIN(sx_collective, gather, 32);
PIN(sx_collective, broadcast, 40);
PIN(sx_collective, connect, 48);
PIN(sx_collective, copy, 56);
PIN(sx_collective, start, 64);
PIN(sx_collective, wait, 72);

PIN(sx_host, size, 0);
PIN(sx_host, abi_major, 4);
PIN(sx_host, abi_minor, 8);

PIN(sx_plugin, size, 0);
PIN(sx_plugin, abi_major, 4);
PIN(sx_plugin, abi_minor, 8);
PIN(sx_plugin, module_count, 12);
PIN(sx_plugin, modules, 16);
PIN(sx_plugin, backend_count, 24);
PIN(sx_plugin, backends, 32);
PIN(sx_plugin, encoding_count, 40);
PIN(sx_plugin, encodings, 48);
PIN(sx_plugin, sink_count, 56);
PIN(sx_plugin, sinks, 64);
PIN(sx_plugin, pack_count, 72);
PIN(sx_plugin, packs, 80);
PIN(sx_plugin, tokenizer_count, 88);
PIN(sx_plugin, tokenizers, 96);
PIN(sx_plugin, collective_count, 104);
PIN(sx_plugin, collectives, 112);
