// Compiled code on disk, by content. A missing, damaged, unwritable or shared cache only costs
// time. Each user has at most 1 GiB in 16,384 files there; those least recently used go first.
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
