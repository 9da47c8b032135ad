// tw::Consumer.
#ifndef TIMEWHEEL_CONSUMER_HPP
#define TIMEWHEEL_CONSUMER_HPP

#include <optional>

#include "delay_queue.hpp"
#include "retry.hpp"

namespace tw {

// As tw_queue_consumer_options.
struct ConsumerOptions {
    std::optional<Backoff> backoff{};
    Span lease = std::chrono::seconds(30);
    // Gets the exceptions of handlers, on their threads.
    ErrorHandler on_error{};
};

// Claims messages one at a time, extends their leases, and acknowledges, retries or dead-letters each.
// Several threads may share one. It may outlive its queue.
class Consumer {
public:
    explicit Consumer(DelayQueue &queue, const ConsumerOptions &options = {})
        : sink_(std::make_shared<detail::ErrorSink>(options.on_error)) {
        auto native = detail::sized<tw_queue_consumer_options>();
        const tw_backoff backoff = options.backoff ? options.backoff->native() : tw_backoff{};
        native.backoff = options.backoff ? &backoff : nullptr;
        // A 0 would mean the default to C, and must be refused instead.
        native.lease = options.lease.count() == 0 ? -1 : options.lease.count();
        tw_queue_consumer *made = nullptr;
        detail::check_queue(tw_queue_consumer_new(queue.native_handle(), &native, &made));
        handle_.reset(made);
    }

    // Calls handler(const Message &) on this thread until the consumer or its queue stops. The handler returns
    // a tw::Outcome, or nothing for success. An exception goes to on_error, and counts as Outcome::again.
    template <class Handler> Status run(Handler handler) {
        Running<Handler> running{sink_.get(), handler};
        return detail::check_queue(tw_queue_consumer_run(native_handle(), running.handle, &running));
    }

    // For a loop of your own. The lease is extended until the message is reported.
    [[nodiscard]] std::optional<Message> next(Span max_wait) {
        auto messages = detail::fetch(
            [&](tw_queue_batch **out) { return tw_queue_consumer_next(native_handle(), max_wait.count(), out); });
        return messages.empty() ? std::nullopt : std::optional(std::move(messages.front()));
    }

    Status report(const Message &message, Outcome outcome) {
        const tw_queue_message native = message.native();
        return detail::check_queue(tw_queue_consumer_report(native_handle(), &native, std::int32_t(outcome)));
    }

    // Ends every run after its current message. Do this, and join their threads, before the destructor runs.
    Status stop() { return detail::check_queue(tw_queue_consumer_stop(native_handle())); }

    // For the C API. Never free it.
    tw_queue_consumer *native_handle() const noexcept { return handle_.get(); }
    explicit operator bool() const noexcept { return native_handle() != nullptr; }

private:
    template <class Handler> struct Running {
        static std::int32_t handle(void *arg, const tw_queue_message *native) noexcept {
            auto &self = *static_cast<Running *>(arg);
            Outcome outcome = Outcome::again;
            detail::guarded(self.sink, [&] { outcome = self.outcome_of(Message(*native)); });
            return std::int32_t(outcome);
        }

        Outcome outcome_of(const Message &message) {
            if constexpr (std::is_void_v<decltype(handler(message))>) return handler(message), Outcome::success;
            else return handler(message);
        }

        detail::ErrorSink *sink;
        Handler &handler;
    };

    std::shared_ptr<detail::ErrorSink> sink_;
    std::unique_ptr<tw_queue_consumer, void (*)(tw_queue_consumer *)> handle_{nullptr, tw_queue_consumer_free};
};

} // namespace tw

#endif
