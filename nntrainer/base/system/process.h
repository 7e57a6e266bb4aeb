#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace nntrainer {

// What it takes to live in an application's process.

/// Guards the tables that the whole process shares. A fork waits for it, so that the child finds
/// them whole. Hold it briefly, and call no code of the application meanwhile.
std::recursive_mutex& process_mutex();

/// Rises in the child of each fork, which has none of the parent's other threads.
int fork_count();

/// A thread that takes none of the signals that are sent to the process.
std::thread start_thread(const std::function<void()>& body);

/// The cores that this process may run on, as far as its quota of time pays for them.
/// `system` is where sysfs is. What cannot be read there sets no limit.
int available_cores(const std::string& system = "/sys");
/// The same without a cluster of slow cores, whose share of a loop all others would wait for.
int fast_cores(const std::string& system = "/sys");

}  // namespace nntrainer
