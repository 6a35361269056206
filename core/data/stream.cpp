#include <limits>

#include "core/base/error.hpp"
#include "core/data/file.hpp"
#include "core/data/fit.hpp"

namespace sx::data {
namespace {

// Open only while it is being read, since a glob may match more files than a process may hold.
class Stream : public Source {
 public:
  Stream(const DataFile& file, Request request, Landmarks& landmarks)
      : file_(file), request_(std::move(request)), known_(landmarks) {}

  bool can_seek() const override { return false; }

  int64_t size() override {
    if (!known_.size) move_to(std::numeric_limits<int64_t>::max());
    return known_.size.value_or(0);
  }

  Run read(int64_t first, int64_t /*most*/, Columns& columns) override {
    if (!move_to(first)) return {};
    for (size_t i = 0; i < request_.fields.size(); ++i) {
      const FieldSpec& field = request_.fields[i];
      sx_array array = reader_->read(field, column_names_[i]);
      if (array.storage == SX_STORED_TEXT) array = tokenize(field, array);
      // An answer of 42 is not the token 42.
      if (request_.as_tokens && request_.tokenizer != nullptr && array.rank == 0) {
        reader_->fail(field, "the value is neither text nor a list of ids; put it in quotes");
      }
      if (!request_.as_tokens) {
        const std::string problem = shape_problem(field, dims_of(array));
        if (!problem.empty()) reader_->fail(field, problem);
      }
      if (const auto misfit = append(field, request_.as_tokens, array.storage, array.elements, 1,
                                     product(dims_of(array)), columns[i])) {
        reader_->fail(field, to_string(*misfit, field));
      }
    }
    return {1, reader_->place()};
  }

 private:
  // Whether there is such a record.
  bool move_to(int64_t record) {
    if (known_.size && record >= *known_.size) {
      reader_.reset();
      return false;
    }
    if (!reader_ || record < current_) {
      reader_.emplace(file_);
      current_ = -1;
      if (!advance()) return false;
      choose_columns();
    }
    if (const Landmark landmark = known_.before(record);
        landmark.position > current_ + 1 && reader_->seek(landmark.offset, landmark.number)) {
      current_ = landmark.position - 1;
    }
    while (current_ < record) {
      if (!advance()) return false;
    }
    return true;
  }

  bool advance() {
    ++current_;
    if (reader_->next()) {
      known_.pass({current_, reader_->offset(), reader_->place().number});
      return true;
    }
    if (known_.size) throw Error(*file_.path + ": the file has become shorter", file_.origin);
    known_.size = current_;
    reader_.reset();
    return false;
  }

  // The first record decides, so that an extra key further on changes nothing.
  void choose_columns() {
    column_names_.clear();
    for (const FieldSpec& field : request_.fields) {
      column_names_.push_back(reader_->column_for(field));
    }
  }

  sx_array tokenize(const FieldSpec& field, const sx_array& text) {
    if (request_.tokenizer == nullptr) {
      reader_->fail(field, "the value is a string; to read it as text, give `files` a :tokenizer");
    }
    try {
      const auto ids = request_.tokenizer->encode(text_of(text));
      ids_.assign(ids.begin(), ids.end());
    } catch (const Error& error) {
      reader_->fail(field, error.what());
    }
    if (request_.ends_texts) ids_.push_back(request_.tokenizer->end_of_text());
    return {SX_STORED_I32, 1, {std::ssize(ids_)}, ids_.data()};
  }

  DataFile file_;
  Request request_;
  Landmarks& known_;
  std::vector<std::string> column_names_;
  std::optional<Reader> reader_;
  int64_t current_ = -1;
  std::vector<int32_t> ids_;
};

}  // namespace

SourcePointer open_stream(const DataFile& file, Request request, Landmarks& landmarks) {
  return std::make_unique<Stream>(file, std::move(request), landmarks);
}

}  // namespace sx::data
