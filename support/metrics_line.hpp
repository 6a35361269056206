// Metrics as text: a JSON object on a line, such as {"step": 3, "train/loss": 2.5}.
#pragma once

#include <sexpgpu/abi.h>

#include <string>

namespace sx::support {

// The fewest digits that read back as `value`, which must be finite. Counts stay integers.
void append_number(std::string& text, double value);

// With its newline. A value that is not finite is null.
void append_metrics_line(std::string& text, const sx_metrics& metrics);

}  // namespace sx::support
