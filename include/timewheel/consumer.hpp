// tw::Consumer.
#ifndef TIMEWHEEL_CONSUMER_HPP
#define TIMEWHEEL_CONSUMER_HPP

#include <atomic>
#include <optional>
#include <utility>

#include "delay_queue.hpp"
#include "retry.hpp"

namespace tw {

// As tw_queue_consumer_options.
struct ConsumerOptions {
    std::optional<Backoff> backoff{};
    Span lease = std::chrono::seconds(30);
    // Gets the exceptions of handlers, on their threads.
    ErrorHandler on_error{};
    std::size_t concurrency = 1;
    Span timeout = never;
    // Its exceptions go to on_error.
    std::function<void(const Message &)> on_dead{};
    // For tests: a run ends once nothing is due.
    bool until_idle = false;
};

namespace detail {

template <class T, class = void> inline constexpr bool is_future = false;
template <class T> inline constexpr bool is_future<T, decltype(std::declval<T &>().wait())> = true;

template <class Work> Outcome outcome_of(Work work) {
    using Result = decltype(work());
    if constexpr (std::is_void_v<Result>) return work(), Outcome::success;
    else if constexpr (is_future<Result>) return outcome_of([&] { return work().get(); });
    else return work();
}

} // namespace detail

// Claims messages, extends their leases, and acknowledges, retries or dead-letters each.
// Several threads may share one. It may outlive its queue.
class Consumer {
public:
    explicit Consumer(DelayQueue &queue, const ConsumerOptions &options = {})
        : sink_(std::make_shared<detail::ErrorSink>(options.on_error)), log_(queue.log_),
          on_dead_(std::make_unique<DeadHook>(DeadHook{options.on_dead, sink_})) {
        auto native = detail::sized<tw_queue_consumer_options>();
        const tw_backoff backoff = options.backoff ? options.backoff->native() : tw_backoff{};
        native.backoff = options.backoff ? &backoff : nullptr;
        // A 0 would mean the default to C, and must be refused instead.
        native.lease = options.lease.count() == 0 ? -1 : options.lease.count();
        native.timeout = options.timeout.count() == 0 ? -1 : options.timeout.count();
        native.concurrency = options.concurrency == 0 ? std::size_t(-1) : options.concurrency;
        native.flags = options.until_idle ? TW_QUEUE_UNTIL_IDLE : 0;
        native.on_dead = options.on_dead ? DeadHook::call : nullptr;
        native.context = on_dead_.get();
        tw_queue_consumer *made = nullptr;
        detail::check_queue(tw_queue_consumer_new(queue.native_handle(), &native, &made));
        handle_.reset(made);
    }

    // Calls handler(const Message &) until the consumer or its queue stops: on this thread, or with a concurrency
    // above one, on several at once. The handler returns
    // a tw::Outcome, nothing for success, or a std::future of either, which is awaited. An exception goes to
    // on_error and counts as Outcome::again, and its what() becomes the message's error.
    // Status::no_memory: a message did not fit, and was released. That may also have stopped the consumer.
    template <class Handler> Status run(Handler handler) {
        Running<Handler> running{*this, handler};
        const tw_status status = tw_queue_consumer_run(native_handle(), running.handle, &running);
#ifdef __cpp_exceptions
        if (running.is_out_of_memory) throw detail::no_room();
#endif
        return detail::check_queue(status);
    }

    // For a loop of your own. The lease is extended until the message is reported.
    [[nodiscard]] std::optional<Message> next(Span max_wait) {
        auto messages = detail::fetch(
            [&](tw_queue_batch **out) { return tw_queue_consumer_next(native_handle(), max_wait.count(), out); },
            [&](const tw_queue_message *it) { tw_queue_consumer_release(native_handle(), it); });
        return messages.empty() ? std::nullopt : std::optional(std::move(messages.front()));
    }

    Status report(const Message &message, Outcome outcome) {
        const tw_queue_message native = message.native();
        return detail::check_queue(tw_queue_consumer_report(native_handle(), &native, std::int32_t(outcome)));
    }

    // Says why a message in hand is about to be reported as failed or given up. It becomes the message's error.
    Status explain(const Message &message, const std::string &reason) {
        const tw_queue_message native = message.native();
        return detail::check_queue(tw_queue_consumer_explain(native_handle(), &native, reason.c_str()));
    }

    // The outcome of a failed attempt whose retry comes after `delay`, if the backoff allows one.
    [[nodiscard]] Outcome retry_after(const Message &message, Span delay) {
        return again(tw_queue_consumer_retry_after, message, delay);
    }

    // The outcome that puts a message off by `delay` without using an attempt.
    [[nodiscard]] Outcome snooze(const Message &message, Span delay) {
        return again(tw_queue_consumer_snooze, message, delay);
    }

    // As DelayQueue::release, in place of a report, for a message from next that was cut short by a stop.
    Status release(const Message &message) {
        const tw_queue_message native = message.native();
        return detail::check_queue(tw_queue_consumer_release(native_handle(), &native));
    }

    // Ends every run once its handlers have returned. Do this, and join their threads, before the destructor runs.
    Status stop() { return detail::check_queue(tw_queue_consumer_stop(native_handle())); }

    // For the C API. Never free it.
    tw_queue_consumer *native_handle() const noexcept { return handle_.get(); }
    explicit operator bool() const noexcept { return native_handle() != nullptr; }

private:
    template <class Function> Outcome again(Function function, const Message &message, Span delay) {
        const tw_queue_message native = message.native();
        detail::check_queue(function(native_handle(), &native, delay.count()));
        return Outcome::again;
    }

    struct DeadHook {
        static void call(void *arg, const tw_queue_message *native) noexcept {
            auto &self = *static_cast<DeadHook *>(arg);
            detail::guarded(self.sink.get(), [&] { self.hook(Message(*native)); });
        }

        std::function<void(const Message &)> hook;
        std::shared_ptr<detail::ErrorSink> sink;
    };

    template <class Handler> struct Running {
        static std::int32_t handle(void *arg, const tw_queue_message *native) noexcept {
            auto &self = *static_cast<Running *>(arg);
            Outcome outcome = Outcome::again;
            detail::guarded(self.consumer.sink_.get(), [&] { outcome = self.attempt(native); });
            return std::int32_t(outcome);
        }

        Outcome attempt(const tw_queue_message *native) {
#ifdef __cpp_exceptions
            std::optional<Message> message;
            try {
                message.emplace(*native);
                return detail::outcome_of([&] { return handler(std::as_const(*message)); });
            } catch (const std::exception &error) {
                if (message) {
                    tw_queue_consumer_explain(consumer.native_handle(), native, error.what());
                    throw;
                }
            }
            // The release voids the claim, so the outcome is ignored. Only a stop can end the native run.
            is_out_of_memory = true;
            tw_queue_consumer_release(consumer.native_handle(), native);
            tw_queue_consumer_stop(consumer.native_handle());
            return Outcome::again;
#else
            const Message message(*native);
            return detail::outcome_of([&] { return handler(message); });
#endif
        }

        Consumer &consumer;
        Handler &handler;
        std::atomic<bool> is_out_of_memory{false};
    };

    std::shared_ptr<detail::ErrorSink> sink_;
    std::shared_ptr<QueueLog> log_;
    std::unique_ptr<DeadHook> on_dead_;
    std::unique_ptr<tw_queue_consumer, void (*)(tw_queue_consumer *)> handle_{nullptr, tw_queue_consumer_free};
};

} // namespace tw

#endif
