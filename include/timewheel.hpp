// libtimewheel for C++17. SPDX-License-Identifier: MIT OR Apache-2.0
//
// Include this file, not its parts. The calls mean what those of timewheel.h do, and the contract is
// stated there. Nothing in tw::detail is part of the API.
#ifndef TIMEWHEEL_HPP
#define TIMEWHEEL_HPP

#include "timewheel/idle.hpp"
#include "timewheel/inbox.hpp"
#include "timewheel/lease.hpp"
#include "timewheel/purgatory.hpp"
#include "timewheel/retry.hpp"
#include "timewheel/scheduler.hpp"
#include "timewheel/wheel.hpp"

#endif
