// tw::Backoff and tw::Retrier.
#ifndef TIMEWHEEL_RETRY_HPP
#define TIMEWHEEL_RETRY_HPP

#include <optional>
#include <vector>

#include "pattern.hpp"

namespace tw {

// The gaps between attempts, as in tw_backoff. Without `retries`, fixed and exponential go on for ever.
class [[nodiscard]] Backoff {
public:
    static Backoff fixed(Delay gap) { return exponential(gap, 1); }

    static Backoff exponential(Delay first, double factor = 2) {
        Backoff backoff;
        backoff.policy_.first = first.count();
        // Here and below, a 0 would mean the default to C, and must be refused instead.
        backoff.policy_.factor = factor == 0 ? -1 : factor;
        return backoff.retries(UINT64_MAX);
    }

    static Backoff ladder(const std::vector<Delay> &gaps) {
        Backoff backoff;
        backoff.is_ladder_ = true;
        for (const Delay gap : gaps) backoff.ladder_.push_back(gap.count());
        return backoff;
    }

    Backoff retries(std::uint64_t retries) const {
        if (!is_ladder_) return with(&tw_backoff::retries, retries);
        Backoff shorter = *this;
        if (retries < ladder_.size()) shorter.ladder_.resize(retries);
        return shorter;
    }

    Backoff cap(Delay cap) const { return with(&tw_backoff::cap, cap.count() == 0 ? -1 : cap.count()); }
    Backoff jitter(double fraction) const { return with(&tw_backoff::jitter, fraction); }
    // Makes the jitter the same on every run of the program. To C a seed of 0 would mean none.
    Backoff seed(std::uint64_t seed) const { return with(&tw_backoff::seed, seed ? seed : std::uint64_t(-1)); }

    // The nanoseconds to wait after that attempt fails, counting from 1. Empty after the last.
    std::optional<tw_time> gap(std::uint64_t attempt) const {
        const tw_backoff policy = native();
        tw_time gap = 0;
        if (detail::check(tw_backoff_gap(&policy, attempt, &gap)) != Status::ok) return std::nullopt;
        return gap;
    }

    // It points into this object.
    tw_backoff native() const noexcept {
        tw_backoff policy = policy_;
        policy.ladder = ladder_.empty() ? nullptr : ladder_.data();
        policy.ladder_length = ladder_.size();
        return policy;
    }

private:
    Backoff() = default;

    template <class Field> Backoff with(Field tw_backoff::*field, Field value) const {
        Backoff changed = *this;
        changed.policy_.*field = value;
        return changed;
    }

    tw_backoff policy_ = detail::sized<tw_backoff>();
    std::vector<tw_time> ladder_;
    bool is_ladder_ = false;
};

// As tw_retry_spec. A Backoff alone will do.
struct RetrySpec {
    RetrySpec(Backoff gaps) : backoff(std::move(gaps)) {}

    Backoff backoff;
    Delay attempt_timeout = never;
    // The caller has made the first attempt already, and it has just failed.
    bool attempted = false;
    // Of the whole retry.
    Delay timeout = never;
};

// As tw_retrier_options.
struct RetrierOptions {
    std::uint64_t max_in_flight = 0;
    bool drop_oldest = false;
};

// One attempt. It can be copied to any thread, and may outlive its retrier.
class Attempt {
public:
    Id id() const noexcept { return id_; }
    // 1 for the first.
    std::uint64_t number() const noexcept { return number_; }

    // False once it has reported or timed out, or the retry has ended. Work that has waited in a queue asks first.
    bool is_wanted() const noexcept {
        const auto retrier = retrier_.lock();
        return retrier && tw_retrier_awaits(retrier.get(), id_, number_) == TW_OK;
    }

    // False if it was not wanted, and so ignored.
    bool report(Outcome outcome) const noexcept {
        const auto retrier = retrier_.lock();
        const auto native = static_cast<std::int32_t>(outcome);
        return retrier && tw_retrier_report(retrier.get(), id_, number_, native) == TW_OK;
    }

    // Reports Outcome::again, with `delay` in place of the backoff's next gap. What the hook returns is then ignored.
    bool retry_after(Delay delay) const {
        const auto retrier = retrier_.lock();
        return retrier && detail::check(tw_retrier_retry_after(retrier.get(), id_, number_, delay.count())) == Status::ok;
    }

private:
    friend class Retrier;
    Attempt(std::weak_ptr<tw_retrier> retrier, Id id, std::uint64_t number) noexcept
        : retrier_(std::move(retrier)), id_(id), number_(number) {}

    std::weak_ptr<tw_retrier> retrier_;
    Id id_;
    std::uint64_t number_;
};

// Tries things again until they succeed.
class Retrier : public detail::Pattern<tw_retrier, tw_retrier_stop> {
public:
    explicit Retrier(Scheduler &scheduler, RetrierOptions options = {}) : Pattern(scheduler) {
        auto native = detail::sized<tw_retrier_options>();
        native.flags = options.drop_oldest ? TW_DROP_OLDEST : 0;
        native.max_in_flight = options.max_in_flight;
        tw_retrier *made = nullptr;
        detail::check(tw_retrier_new(scheduler.native_handle(), &native, &made));
        handle_.reset(made, tw_retrier_free);
    }

    // `attempt` takes no argument or a const tw::Attempt &, and returns a tw::Outcome. `done` takes a tw::End,
    // and is called exactly once. `timed_out` takes the attempt's number. With -fno-exceptions, 0 if refused.
    template <class Try, class Done = std::nullptr_t, class TimedOut = std::nullptr_t>
    Id start(const RetrySpec &spec, Try attempt, Done done = nullptr, TimedOut timed_out = nullptr) {
        using Box = Hooks<Try, Done, TimedOut>;
        std::unique_ptr<Box> box(
            new Box{handle_, sink_, std::move(attempt), std::move(done), std::move(timed_out)});
        const tw_backoff backoff = spec.backoff.native();
        auto native = detail::sized<tw_retry_spec>();
        native.flags = spec.attempted ? TW_ATTEMPTED : 0;
        native.backoff = &backoff;
        native.attempt_timeout = spec.attempt_timeout.count() == 0 ? -1 : spec.attempt_timeout.count();
        native.timeout = spec.timeout.count() == 0 ? -1 : spec.timeout.count();
        native.attempt = Box::on_attempt;
        native.timed_out = Box::on_timeout;
        native.done = Box::on_end;
        native.user_data = box.get();
        Id id = 0;
        detail::hand_over(box, tw_retrier_start(native_handle(), &native, &id));
        return id;
    }

    // Does not wait for an attempt in progress. False if the retry had ended already.
    bool cancel(Id id) { return detail::check(tw_retrier_cancel(native_handle(), id)) == Status::ok; }
    std::size_t in_flight() const noexcept { return tw_retrier_in_flight(native_handle()); }

private:
    template <class Try, class Done, class TimedOut> struct Hooks {
        static std::int32_t on_attempt(void *box, void *, Id id, std::uint64_t number) noexcept {
            Hooks &hooks = *static_cast<Hooks *>(box);
            return detail::outcome_of(*hooks.sink, [&] {
                if constexpr (std::is_invocable_v<Try &>) {
                    return hooks.attempt();
                } else {
                    return hooks.attempt(Attempt(hooks.retrier, id, number));
                }
            });
        }

        static void on_timeout(void *box, void *, Id, std::uint64_t number) noexcept {
            Hooks &hooks = *static_cast<Hooks *>(box);
            detail::tell(hooks.sink, hooks.timed_out, number);
        }

        static void on_end(void *box, void *, Id, std::int32_t why) noexcept {
            const std::unique_ptr<Hooks> hooks(static_cast<Hooks *>(box));
            detail::tell(hooks->sink, hooks->done, End{why});
        }

        std::weak_ptr<tw_retrier> retrier;
        std::shared_ptr<detail::ErrorSink> sink;
        Try attempt;
        Done done;
        TimedOut timed_out;
    };
};

} // namespace tw

#endif
