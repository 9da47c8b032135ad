// tw::DelayQueue.
#ifndef TIMEWHEEL_DELAY_QUEUE_HPP
#define TIMEWHEEL_DELAY_QUEUE_HPP

#include <deque>
#include <functional>

#include "message.hpp"

namespace tw {

using QueueLog = std::function<void(std::string_view line)>;

// As tw_queue_options.
struct QueueOptions {
    std::string name = "default";
    Span timeout = std::chrono::seconds(10);
    // Empty: the system's certificates.
    std::string ca_file{};
    bool relaxed_sync = false;
    bool allow_eviction = false;
    bool manual_clock = false;
    // Gets each line about a dead letter, damage or an outage, on the thread whose call found it. Empty: stderr.
    QueueLog log{};
};

using QueueStats = tw_queue_statistics;

// Messages that survive a crash. Any thread may use it. Status::not_found means that there is no such
// message, or that the claim is void. With -fno-exceptions a count of 0 or an empty result may be an error;
// call the C API on native_handle() where that matters.
class DelayQueue {
public:
    explicit DelayQueue(const std::string &address, const QueueOptions &options = {}) {
        auto native = detail::sized<tw_queue_options>();
        native.flags = (options.relaxed_sync ? TW_QUEUE_RELAXED_SYNC : 0) |
                       (options.allow_eviction ? TW_QUEUE_ALLOW_EVICTION : 0) |
                       (options.manual_clock ? TW_MANUAL_CLOCK : 0);
        // A 0 would mean the default to C, and must be refused instead.
        native.timeout = options.timeout.count() == 0 ? -1 : options.timeout.count();
        native.name = options.name.c_str();
        native.ca_file = options.ca_file.empty() ? nullptr : options.ca_file.c_str();
        if (options.log) {
            log_ = std::make_shared<QueueLog>(options.log);
            native.log = write_log;
            native.context = log_.get();
        }
        if ((address + options.name + options.ca_file).find('\0') != std::string::npos) {
            detail::refuse("the address, the name or ca_file holds a NUL");
            return;
        }
        tw_queue *opened = nullptr;
        detail::check_queue(tw_queue_open(address.c_str(), &native, &opened));
        handle_.reset(opened);
    }

    // Status::exists: the id is there already, and nothing changed.
    Status put(std::string_view id, std::string_view payload, When when = {}) {
        return store(id, payload, when, 0);
    }

    Status replace(std::string_view id, std::string_view payload, When when = {}) {
        return store(id, payload, when, TW_QUEUE_REPLACE);
    }

    // Starts a series. Status::exists: it is there already. A different rule under the same id is an error.
    Status put_recurring(std::string_view id, std::string_view payload, const Rule &rule, bool replace = false) {
        const tw_queue_rule native = rule.native();
        return call(tw_queue_put_recurring, id.data(), id.size(), payload.data(), payload.size(), &native,
                    replace ? TW_QUEUE_REPLACE : 0u);
    }

    // How many were stored.
    std::size_t put_many(const std::vector<QueueItem> &items) {
        std::vector<tw_queue_item> natives;
        natives.reserve(items.size());
        std::deque<tw_queue_rule> kept;
        std::vector<const tw_queue_rule *> rules;
        for (const auto &[id, payload, when, replace, rule] : items) {
            natives.push_back({sizeof(tw_queue_item), when.flags_ | (replace ? TW_QUEUE_REPLACE : 0u),
                               when.count_, id.data(), id.size(), payload.data(), payload.size()});
            rules.push_back(rule ? &kept.emplace_back(rule->native()) : nullptr);
        }
        std::size_t stored = 0;
        call(tw_queue_put_many_recurring, natives.data(), rules.data(), natives.size(), &stored);
        return stored;
    }

    Status cancel(std::string_view id) { return call(tw_queue_cancel, id.data(), id.size()); }

    Status reschedule(std::string_view id, When when) {
        return call(tw_queue_reschedule, id.data(), id.size(), when.count_, when.flags_);
    }

    // Returns as soon as anything is due, and empty after max_wait.
    [[nodiscard]] std::vector<Message> claim(std::size_t limit, Span max_wait = {},
                                             Span lease = std::chrono::seconds(30)) {
        const auto fill = [&](tw_queue_batch **out) {
            return tw_queue_claim(native_handle(), limit, max_wait.count(), lease.count(), out);
        };
        return detail::fetch(fill, [&](const tw_queue_message *it) { tw_queue_release(native_handle(), it); });
    }

    // Until something is due. It claims nothing.
    bool wait(Span max_wait) { return call(tw_queue_wait, max_wait.count()) == Status::ok; }

    Status ack(const Message &message) { return settle(tw_queue_ack, message); }
    Status nack(const Message &message, Span delay = {}) { return settle(tw_queue_nack, message, delay.count()); }
    Status extend(const Message &message, Span lease) { return settle(tw_queue_extend, message, lease.count()); }
    Status dead_letter(const Message &message) { return settle(tw_queue_dead_letter, message); }

    // For a message that was not worked on. It keeps its place, and the claim does not count as an attempt.
    Status release(const Message &message) { return settle(tw_queue_release, message); }

    // How many of the claims were not void.
    std::size_t ack_many(const std::vector<Message> &messages) {
        std::vector<tw_queue_message> natives;
        std::vector<const tw_queue_message *> pointers;
        natives.reserve(messages.size());
        for (const Message &message : messages) pointers.push_back(&natives.emplace_back(message.native()));
        std::size_t acked = 0;
        call(tw_queue_ack_many, pointers.data(), pointers.size(), &acked);
        return acked;
    }

    Status requeue(std::string_view id, Span delay = {}) {
        return call(tw_queue_requeue, id.data(), id.size(), delay.count());
    }

    // Each returns how many dead letters there were.
    std::uint64_t requeue_dead(Span delay = {}) { return counted(tw_queue_requeue_dead, delay.count()); }
    std::uint64_t purge_dead() { return counted(tw_queue_purge_dead); }

    [[nodiscard]] std::optional<Message> get(std::string_view id) const {
        auto found = detail::fetch(
            [&](tw_queue_batch **out) { return tw_queue_get(native_handle(), id.data(), id.size(), out); },
            [](const tw_queue_message *) {});
        return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
    }

    // Whether the id is taken, even by a dead letter.
    bool contains(std::string_view id) const { return call(tw_queue_contains, id.data(), id.size()) == Status::ok; }

    // It asks the store, so a handler asks just before a write that must not be stale.
    bool is_void(const Message &message) const { return settle(tw_queue_holds, message) != Status::ok; }

    // The sorted names of the queues at this address that hold any message.
    [[nodiscard]] std::vector<std::string> queue_names() const {
        std::vector<std::string> names;
        const tw_queue_name_visitor add = [](void *list, const char *name, std::size_t length) noexcept {
            static_cast<std::vector<std::string> *>(list)->emplace_back(name, length);
        };
        call(tw_queue_names, add, &names);
        return names;
    }

    // One page, following `after`, the last of the page before. An empty page is the end.
    [[nodiscard]] std::vector<Message> list(MessageState state, std::size_t limit,
                                            const Message *after = nullptr) const {
        const tw_queue_message last = after ? after->native() : tw_queue_message{};
        const auto fill = [&](tw_queue_batch **out) {
            return tw_queue_list(native_handle(), std::uint32_t(state), after ? &last : nullptr, limit, out);
        };
        return detail::fetch(fill, [](const tw_queue_message *) {});
    }

    QueueStats stats() const {
        auto counts = detail::sized<QueueStats>();
        call(tw_queue_stats, &counts);
        return counts;
    }

    // The messages not yet acknowledged, dead letters apart.
    std::uint64_t size() const { return counted(tw_queue_length); }

    Status set_time(WallTime now) { return call(tw_queue_set_time, tw_time(now.time_since_epoch().count())); }

    // Ends other threads' waits. Do this, and join them, before the destructor runs.
    Status stop() { return call(tw_queue_stop); }

    // For the C API. Never free it.
    tw_queue *native_handle() const noexcept { return handle_.get(); }
    explicit operator bool() const noexcept { return native_handle() != nullptr; }

private:
    friend class Consumer;

    static void write_log(void *log, const char *line) noexcept {
#ifdef __cpp_exceptions
        try {
            (*static_cast<QueueLog *>(log))(line);
        } catch (...) {
            detail::print(line);
        }
#else
        (*static_cast<QueueLog *>(log))(line);
#endif
    }

    template <class Function, class... Arguments> Status call(Function function, Arguments... arguments) const {
        return detail::check_queue(function(native_handle(), arguments...));
    }

    template <class Function, class... Arguments> std::uint64_t counted(Function function, Arguments... arguments) const {
        std::uint64_t count = 0;
        call(function, arguments..., &count);
        return count;
    }

    template <class Function, class... Rest>
    Status settle(Function function, const Message &message, Rest... rest) const {
        const tw_queue_message native = message.native();
        return call(function, &native, rest...);
    }

    Status store(std::string_view id, std::string_view payload, When when, std::uint32_t flags) {
        return call(tw_queue_put, id.data(), id.size(), payload.data(), payload.size(), when.count_,
                    when.flags_ | flags);
    }

    // Shared with consumers, which may outlive the queue.
    std::shared_ptr<QueueLog> log_;
    std::unique_ptr<tw_queue, void (*)(tw_queue *)> handle_{nullptr, tw_queue_free};
};

} // namespace tw

#endif
