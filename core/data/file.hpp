// The records of one file, read through its encoding. Errors name the file, the record and the
// field.
#pragma once

#include "core/data/landmarks.hpp"
#include "core/data/pages.hpp"
#include "core/data/tokenizer.hpp"

namespace sx::data {

// What to take from each record.
struct Request {
  std::vector<FieldSpec> fields;
  bool as_tokens = false;          // the records are to be joined, so any shape will do
  bool ends_texts = false;         // each string's tokens are followed by the end of text
  Tokenizer* tokenizer = nullptr;  // without one, a string is an error
};

// Each column is an array with the records along its first axis.
SourcePointer open_table(const DataFile& file, Request request, Pages& pages);

// A block for each record.
SourcePointer open_stream(const DataFile& file, Request request, Landmarks& landmarks);

// A record for each token of a table that is one text. It can seek if it keeps all the tokens.
SourcePointer open_text(const DataFile& file, Request request, bool keeps_all, Pages& pages,
                        Landmarks& landmarks);

}  // namespace sx::data
