// The records of one file, read through its encoding.
#pragma once

#include "core/data/source.hpp"
#include "core/data/spec.hpp"

namespace sx::data {

// What to take from each record.
struct Request {
  std::vector<FieldSpec> fields;
  bool as_tokens = false;  // the records are to be joined, so any shape will do
};

// Errors name the file, the record and the field. Those of no field are shown at `origin`.
SourcePointer open_file(const std::string& path, const sx_encoding& encoding,
                        const Request& request, const sx_origin* origin);

}  // namespace sx::data
