/* check.h for programs that link only the queue library. */
#ifndef QUEUE_CHECK_H
#define QUEUE_CHECK_H

#include "timewheel_queue.h"

#define tw_last_error tw_queue_last_error
#include "check.h"
#undef tw_last_error

#endif
