// "safetensors": a table with a column for each tensor.
#include "support/safetensors.hpp"

#include <sexpgpu/plugin.hpp>

#include "support/file.hpp"

namespace {

class SafetensorsReader {
 public:
  static constexpr bool is_table = true;
  static constexpr const char* unit = "record";

  explicit SafetensorsReader(const char* path)
      : file_(path), tensors_(sx::support::parse_safetensors(file_.bytes())) {
    for (const auto& tensor : tensors_) names_.push_back(tensor.name.c_str());
  }

  void next(sx_block& block) const {
    block.columns = names_.data();
    block.column_count = uint32_t(names_.size());
    block.number = 1;
  }

  sx_array read(uint32_t column) const { return tensors_.at(column).array; }
  void release_pages() const { file_.release_pages(); }

 private:
  sx::support::MappedFile file_;
  std::vector<sx::support::StoredTensor> tensors_;
  std::vector<const char*> names_;
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error, [](sx::Plugin& plugin) {
    plugin.add(sx::make_encoding<SafetensorsReader>("safetensors"));
  });
}
