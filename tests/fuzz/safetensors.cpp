// Safetensors files, as weights and as a table of data.
#include "support/safetensors.hpp"

#include "core/weights/checksum.hpp"
#include "core/weights/stored_weights.hpp"
#include "tests/fuzz/fuzzer.hpp"
#include "tests/fuzz/records.hpp"

namespace sx::fuzz {
namespace {

void read_weights(std::string_view file) {
  const std::vector<experiment::State> parameters{
      {"x", {SX_F32, {2, 3}}, true}, {"bias", {SX_F32, {2}}, true}, {"count", {SX_I64, {}}, true}};
  const experiment::HuggingFace format{.tensors = {{"x", {"wte", true}}, {"bias", {"ln_f"}}},
                                       .prefix = "model.",
                                       .buffers = {"*.mask"},
                                       .copies = {{"head", "wte"}}};
  weights::StoredWeights stored(write_scratch("weights", file), parameters, format,
                                {.takes_what_fits = true});
  for (const experiment::State& parameter : parameters) {
    if (stored.has(parameter.name)) write_scratch("parameter", stored.read(parameter));
  }
}

std::string file_of(const std::vector<std::pair<std::string, Type>>& tensors) {
  std::string file = without_header_length(support::safetensors_header(tensors));
  for (const auto& [name, type] : tensors) file.append(type.bytes(), '\1');
  return file;
}

}  // namespace

std::vector<std::string> seeds() {
  return {file_of({{"x", {SX_F32, {2, 3}}}, {"bias", {SX_BF16, {2}}}, {"count", {SX_I32, {}}}}),
          file_of({{"model.wte", {SX_BF16, {3, 2}}},
                   {"head", {SX_BF16, {3, 2}}},
                   {"h.mask", {SX_BOOL, {1}}}}),
          file_of({{"x:m", {SX_U8, {4}}}, {weights::checksum_name, {SX_U8, {8}}}}),
          R"({"a": ["U16", "I8", "I16", "U32", "U64", "I64", "F16", "F64"]})",
          without_header_length(
              read_file(SEXPGPU_SOURCE_FOLDER "/tests/sample/gpt2/model.safetensors"))};
}

void parse(std::string_view input) {
  const std::string file = with_header_length(input, 0, 8);
  unless_refused([&] { read_weights(file); });
  read_records("safetensors", file);
}

}  // namespace sx::fuzz
