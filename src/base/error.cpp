#include "base/error.hpp"

#include <new>

#include "base/memory_budget.hpp"

namespace mmdkit {

Error as_error(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return error;
  } catch (const OverBudget& over) {
    return memory_refusal(over.needed_bytes, over.cap_bytes, generous_cap(over.needed_bytes),
                          "or more if the run is refused again further on");
  } catch (const std::bad_alloc&) {
    return resource_error("out of memory; use more ranks, or set --memory to what a rank may use");
  } catch (const std::exception& error) {
    return {Status::internal_error, fmt::format("internal error: {}; please report it", error.what())};
  } catch (...) {
    return {Status::internal_error, "a callback threw something that is no std::exception"};
  }
}

}  // namespace mmdkit
