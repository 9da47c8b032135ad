-- Game scripts as LuaJIT coroutines that sleep. With tw_wheel_next, C never calls back into Lua, which is
-- slow and cannot yield.
--
-- Usage: luajit coroutines.lua [path to libtimewheel.so]
local ffi = require("ffi")

-- From timewheel.h. ffi.cdef has no preprocessor, so it cannot read the header itself.
ffi.cdef([[
typedef struct tw_wheel tw_wheel;
typedef struct {
    uint64_t id;
    void *user_data, *callback, *context, *wheel, *scheduler;
    int64_t due, now;
    uint64_t run, missed, group, flags, tag, reserved[1];
} tw_event;
enum { TW_OK = 0 };

const char *tw_last_error(void);
int32_t tw_wheel_new(const void *options, tw_wheel **out);
void tw_wheel_free(tw_wheel *wheel);
int32_t tw_wheel_schedule_at(tw_wheel *wheel, int64_t due, void *callback, void *user_data, uint64_t *out);
int32_t tw_wheel_cancel(tw_wheel *wheel, uint64_t id);
int32_t tw_wheel_next(tw_wheel *wheel, int64_t now, tw_event *event);
size_t tw_wheel_pending(tw_wheel *wheel);
]])
local tw = ffi.load(arg[1] or "timewheel")

local function checked(status)
    if status < 0 then error(ffi.string(tw.tw_last_error()), 2) end
    return status
end

local wheel_out = ffi.new("tw_wheel *[1]")
checked(tw.tw_wheel_new(nil, wheel_out))
local wheel = ffi.gc(wheel_out[0], tw.tw_wheel_free)

-- C cannot hold a Lua value, and a 64-bit id makes no table key, so a timer's user data is a script's number.
local scripts, last_number = {}, 0
local id_out, event = ffi.new("uint64_t[1]"), ffi.new("tw_event")

-- Runs a script until it sleeps or ends. Sleeps count from `time`, not the frame's, so they do not drift.
local function resume(script, time)
    local ok, delay = coroutine.resume(script.thread, time)
    if not ok then error(debug.traceback(script.thread, delay), 0) end
    if coroutine.status(script.thread) == "dead" then scripts[script.number] = nil end
    if not scripts[script.number] then return end
    checked(tw.tw_wheel_schedule_at(wheel, time + delay, nil, ffi.cast("void *", script.number), id_out))
    script.timer = id_out[0]
end

local function start(time, body)
    last_number = last_number + 1
    local script = { number = last_number, thread = coroutine.create(body), timer = 0 }
    scripts[script.number] = script
    resume(script, time)
    return script
end

local function kill(script)
    checked(tw.tw_wheel_cancel(wheel, script.timer))
    scripts[script.number] = nil
end

-- Takes milliseconds, and returns the game time on waking.
local sleep = coroutine.yield

local function advance(now)
    while checked(tw.tw_wheel_next(wheel, now, event)) == tw.TW_OK do
        resume(scripts[tonumber(ffi.cast("uintptr_t", event.user_data))], tonumber(event.due))
    end
end

-- The scripts.

local story = {}
local function say(time, text)
    story[#story + 1] = time .. " " .. text
end

local guard = start(0, function()
    for _ = 1, 10 do
        say(sleep(400), "the guard patrols")
    end
end)

start(0, function()
    say(sleep(250), "the thief picks the lock")
    local time = sleep(750)
    say(time, "the thief knocks out the guard")
    kill(guard)
    start(time, function() say(sleep(300), "the alarm rings") end)
    say(sleep(500), "the thief escapes")
end)

-- A game would do this once a frame.
local frame = 0
while tw.tw_wheel_pending(wheel) > 0 do
    frame = frame + 1
    advance(math.floor(frame * 1000 / 60))
end

local told = table.concat(story, "\n")
print(told)
assert(told == [[
250 the thief picks the lock
400 the guard patrols
800 the guard patrols
1000 the thief knocks out the guard
1300 the alarm rings
1500 the thief escapes]], "the story went wrong")
assert(next(scripts) == nil, "a script was left behind")
