#pragma once

#include <fmt/core.h>

#include <exception>

#include "mmdkit/error.hpp"

namespace mmdkit {

/// Makes the error to throw: `throw usage_error("--alpha is {}; give a level between 0 and 1", alpha)`.
template <typename... Args>
[[nodiscard]] Error usage_error(fmt::format_string<Args...> text, const Args&... args) {
  return {Status::bad_usage, fmt::vformat(text, fmt::make_format_args(args...))};
}

template <typename... Args>
[[nodiscard]] Error input_error(fmt::format_string<Args...> text, const Args&... args) {
  return {Status::bad_input, fmt::vformat(text, fmt::make_format_args(args...))};
}

template <typename... Args>
[[nodiscard]] Error resource_error(fmt::format_string<Args...> text, const Args&... args) {
  return {Status::no_resource, fmt::vformat(text, fmt::make_format_args(args...))};
}

/// Any exception as an Error: a failed allocation is a lack of resources, and the unforeseen is a bug.
[[nodiscard]] Error as_error(const std::exception_ptr& exception);

}  // namespace mmdkit
