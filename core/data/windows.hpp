// Cuts a stream of tokens into records.
#pragma once

#include "core/data/landmarks.hpp"
#include "core/data/source.hpp"
#include "core/data/spec.hpp"

namespace sx::data {

// The tokens are the elements of all the records of `source`, one after another. Those left over
// after the last whole window are dropped.
SourcePointer windows(SourcePointer source, const WindowsSpec& spec,
                      const std::vector<FieldSpec>& fields, Landmarks& landmarks,
                      const sx_origin* origin);

}  // namespace sx::data
