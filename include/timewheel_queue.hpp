// libtimewheel's durable delay queue for C++17. SPDX-License-Identifier: MIT OR Apache-2.0
//
// Include this file, not its parts, and link -ltimewheel_queue. The calls mean what those of
// timewheel_queue.h do, and the contract is stated there. With -fno-exceptions an error is returned, or the
// result is empty, and tw_queue_last_error names the cause.
#ifndef TIMEWHEEL_QUEUE_HPP
#define TIMEWHEEL_QUEUE_HPP

#include "timewheel/consumer.hpp"
#include "timewheel/delay_queue.hpp"

#endif
