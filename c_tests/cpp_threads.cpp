// A scheduler, its Timers and its Runs, destroyed while other threads use them.
#include <atomic>
#include <thread>
#include <vector>

#include "cpp_rig.hpp"

static void await(const std::atomic<bool> &flag) {
    while (!flag) std::this_thread::sleep_for(100us);
}

// A run that lasts long enough for a destructor that does not wait to be caught.
struct SlowRun {
    std::atomic<bool> began{false}, ended{false};

    void operator()() {
        began = true;
        std::this_thread::sleep_for(30ms);
        ended = true;
    }
};

static void timer_waits_for_its_run(bool run_destroys_the_scheduler) {
    auto scheduler = std::make_unique<tw::Scheduler>();
    std::atomic<bool> added{false};
    SlowRun run;
    tw::Timer timer = scheduler->after(0, [&] {
        await(added);
        if (run_destroys_the_scheduler) scheduler.reset();
        run();
    });
    added = true;
    await(run.began);
    timer = {};
    CHECK(run.ended);
}

static void assignment_waits_before_it_replaces_the_scheduler() {
    tw::Scheduler scheduler;
    SlowRun run;
    const tw::Timer timer = scheduler.after(0, [&](const tw::Event &event) {
        run();
        CHECK(scheduler.native_handle() == event.scheduler);
    });
    await(run.began);
    scheduler = tw::Scheduler();
    CHECK(run.ended);
}

static void connection_dies_on_the_timer_thread() {
    tw::Scheduler scheduler;
    auto connection = std::make_shared<tw::Timer>();
    const std::weak_ptr<tw::Timer> watched = connection;
    *connection = scheduler.every(1h, [connection] { connection->cancel(); });
    const tw::Id id = connection->id();
    connection.reset();
    scheduler.reset(id, 0);
    CHECK(scheduler.join() && watched.expired());
}

static void timers_die_while_another_thread_destroys_the_scheduler() {
    constexpr int count = 20;
    tw::SchedulerOptions options;
    options.threads = 2;
    options.tick = 10us;
    auto scheduler = std::make_unique<tw::Scheduler>(options);
    std::atomic<int> deaths{0};
    std::vector<tw::Timer> timers;
    for (int i = 0; i < count; i++) timers.push_back(scheduler->every(50us, counting_death(deaths)));
    std::thread destroyer([&] { scheduler.reset(); });
    for (int destroyed = 1; destroyed <= count; destroyed++) {
        timers.pop_back();
        CHECK(deaths >= destroyed);
    }
    destroyer.join();
    CHECK_EQ(deaths, count);
}

static void pool_calls_runs(bool scheduler_is_destroyed_meanwhile) {
    constexpr int count = 50;
    auto scheduler = std::make_unique<tw::Scheduler>(make<tw::Scheduler>());
    std::atomic<int> calls{0}, deaths{0};
    std::atomic<bool> destroyed{false}, began{false};
    std::vector<tw::Scheduler::Run> queues[2];
    for (int i = 0; i < count; i++) {
        scheduler->after(0, [&, counted = counting_death(deaths)] {
            began = true;
            std::this_thread::yield();
            CHECK(!destroyed);
            calls++;
        }).detach();
    }
    while (auto run = scheduler->next()) queues[queues[0].size() > queues[1].size()].push_back(std::move(*run));
    std::vector<std::thread> pool;
    for (auto &queue : queues) {
        pool.emplace_back([&queue] {
            for (auto &run : queue) run();
        });
    }
    await(began);
    if (!scheduler_is_destroyed_meanwhile) CHECK(scheduler->join() && calls == count);
    scheduler.reset();
    destroyed = true;
    CHECK_EQ(deaths, count);
    for (auto &worker : pool) worker.join();
}

static void queued_run_does_not_block_destruction_elsewhere() {
    int deaths = 0;
    auto scheduler = std::make_unique<tw::Scheduler>(make<tw::Scheduler>());
    scheduler->after(0, counting_death(deaths)).detach();
    const auto run = scheduler->next();
    std::thread([&] { scheduler.reset(); }).join();
    CHECK(run && deaths == 1);
}

int main() {
    timer_waits_for_its_run(false);
    timer_waits_for_its_run(true);
    assignment_waits_before_it_replaces_the_scheduler();
    connection_dies_on_the_timer_thread();
    queued_run_does_not_block_destruction_elsewhere();
    pool_calls_runs(false);
    for (int round = 0; round < 50; round++) {
        timers_die_while_another_thread_destroys_the_scheduler();
        pool_calls_runs(true);
    }
}
