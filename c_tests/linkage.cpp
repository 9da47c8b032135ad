// A C++ program can use the C header as it is, with a lambda for a callback.
#include "check.h"

int main() {
    tw_wheel *wheel = nullptr;
    tw_time fired_at = 0;
    auto note = [](void *out, const tw_event *event) { *static_cast<tw_time *>(out) = event->now; };
    OK(tw_wheel_new(nullptr, &wheel));
    OK(tw_wheel_schedule(wheel, 5, note, &fired_at, nullptr));
    OK(tw_wheel_advance(wheel, 7, 0, nullptr));
    CHECK_EQ(fired_at, 7);
    tw_wheel_free(wheel);
}
