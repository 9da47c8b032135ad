// co_await on a wheel and a scheduler, whichever of the coroutine and its owner goes first.
#include <coroutine>
#include <future>
#include <optional>
#include <thread>

#include "cpp_rig.hpp"

// Starts at once, and owns its frame.
class Task {
public:
    struct promise_type {
        Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
        std::suspend_never initial_suspend() noexcept { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { throw; }
    };
    explicit Task(std::coroutine_handle<> frame) : frame_(frame.address(), destroy) {}

private:
    static void destroy(void *frame) { std::coroutine_handle<>::from_address(frame).destroy(); }
    std::unique_ptr<void, void (*)(void *)> frame_;
};

template <class Owner> Task count_sleeps(Owner &owner, int &count, tw::Status &end, std::optional<Task> *victim = nullptr) {
    try {
        for (;; count++) co_await owner.sleep(10ms);
    } catch (const tw::Error &error) {
        end = error.status();
        if (victim) victim->reset();
    }
}

template <class Owner> void a_destroyed_coroutine_cancels_its_timer() {
    Owner owner = make<Owner>();
    int count = 0;
    tw::Status end = tw::Status::ok;
    std::optional task = count_sleeps(owner, count, end);
    for (const int now : {9, 10, 19, 20}) run_to(owner, now * unit);
    CHECK(count == 2 && owner.pending() == 1);
    task.reset();
    CHECK(owner.pending() == 0 && run_to(owner, 99 * unit).fired == 0 && end == tw::Status::ok);
}

template <class Owner> void an_owner_that_ends_tells_its_coroutines() {
    std::optional owner = make<Owner>(2);
    int count = 0;
    tw::Status first = tw::Status::ok, second = first, third = first;
    std::optional<Task> victim;
    const Task killer = count_sleeps(*owner, count, first, &victim);
    victim = count_sleeps(*owner, count, second);
    const Task refused = count_sleeps(*owner, count, third);
    owner.reset();
    CHECK(first == tw::Status::stopped && second == tw::Status::ok && third == tw::Status::full && count == 0);
}

template <class Owner> Task fail_at(Owner &owner, tw_time due) {
    co_await owner.sleep_until(due);
    throw tw::Error(tw::Status::internal, "from the coroutine");
}

template <class Owner> void an_exception_comes_out_as_a_callables_would() {
    Owner owner = make<Owner>();
    const Task task = fail_at(owner, 5 * unit);
    REFUSED(internal, "from the coroutine", run_to(owner, 5 * unit));
}

void a_duration_needs_a_tick() {
    tw::Wheel wheel;
    int count = 0;
    tw::Status end = tw::Status::ok;
    const Task task = count_sleeps(wheel, count, end);
    CHECK(end == tw::Status::bad_argument);
}

void a_run_that_is_dropped_or_outlives_its_wheel_tells_its_coroutine() {
    for (const bool outlives : {false, true}) {
        std::optional wheel = make<tw::Wheel>();
        int count = 0;
        tw::Status end = tw::Status::ok;
        const Task task = count_sleeps(*wheel, count, end);
        auto run = wheel->next(10 * unit);
        if (outlives) wheel.reset();
        run.reset();
        CHECK(end == tw::Status::stopped && count == 0);
    }
}

template <class Owner> Task nap(Owner &owner, bool &has_woken) {
    co_await owner.sleep(10ms);
    has_woken = true;
}

void a_stop_may_run_a_sleep_after_all() {
    tw::Scheduler scheduler = make<tw::Scheduler>();
    bool has_woken = false;
    std::optional task = nap(scheduler, has_woken);
    scheduler.stop([&](const tw::Event &event) { event.callback(event.user_data, &event), task.reset(); });
    CHECK(has_woken);
}

Task hop(tw::Scheduler &scheduler, std::atomic<int> &hops) {
    for (int turn = 0; turn < 500; turn++, hops++) co_await scheduler.sleep(0);
}

void coroutines_hop_between_the_schedulers_threads() {
    tw::SchedulerOptions options;
    options.threads = 3;
    tw::Scheduler scheduler(options);
    std::atomic<int> hops{0};
    const Task tasks[] = {hop(scheduler, hops), hop(scheduler, hops), hop(scheduler, hops)};
    CHECK(scheduler.join());
    CHECK_EQ(hops, 500 * std::size(tasks));
}

template <class Owner> void test() {
    a_destroyed_coroutine_cancels_its_timer<Owner>();
    an_owner_that_ends_tells_its_coroutines<Owner>();
    an_exception_comes_out_as_a_callables_would<Owner>();
}

int main() {
    test<tw::Wheel>();
    test<tw::Scheduler>();
    a_duration_needs_a_tick();
    a_run_that_is_dropped_or_outlives_its_wheel_tells_its_coroutine();
    a_stop_may_run_a_sleep_after_all();
    coroutines_hop_between_the_schedulers_threads();
}
