// Compiled code on disk, by content. A missing, damaged or unwritable cache only costs time.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace sx::backend {

// 32 hexadecimal digits.
std::string digest(std::string_view content);

// What `compile` returns, or returned earlier for the same key. An empty folder keeps nothing.
std::string cached(const std::filesystem::path& folder, std::string_view key,
                   const std::function<std::string()>& compile);

}  // namespace sx::backend
