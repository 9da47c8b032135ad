-- Precedes every script. KEYS are one shard's. ARGV[1] is the manual clock's time or empty, and
-- ARGV[2] is the queue's channel.
local head, records, payloads = KEYS[1], KEYS[2], KEYS[3]
local sets = {u = KEYS[4], c = KEYS[5], d = KEYS[6]}
local FORMAT, FAR, NO_TOKEN = '1', 2 ^ 53 - 1, string.rep('\0', 8)
local RECORD = '>c1I8I8I8c8' -- state, number, due, attempts, token

local format = redis.call('HGET', head, 'format')
if format and format ~= FORMAT then
  return redis.error_reply('TWFORMAT the queue has format ' .. format .. ', and this version knows only 1')
elseif not format and redis.call('EXISTS', unpack(KEYS)) > 0 then
  return redis.error_reply('TWFORMAT the keys of the queue are damaged, or belong to something else')
end

local now = tonumber(ARGV[1])
if not now then
  local time = redis.call('TIME')
  now = time[1] * 1000000 + time[2]
end

-- A time is sent as it is, and a delay as -1 - delay.
local function due_time(when)
  when = tonumber(when)
  return when >= 0 and when or math.min(now + (-1 - when), FAR)
end

local function call_with(command, key, list)
  return #list > 0 and redis.call(command, key, unpack(list)) or {}
end

local function push(list, first, second)
  local length = #list
  list[length + 1], list[length + 2] = first, second
end

local function first_score(set)
  return tonumber(redis.call('ZRANGE', set, 0, 0, 'WITHSCORES')[2]) or FAR
end

-- When the first message is due, or the first claim lapses.
local function earliest()
  return math.min(first_score(sets.u), first_score(sets.c))
end

local function ids_of(members)
  local ids = {}
  for i, member in ipairs(members) do ids[i] = member:sub(9) end
  return ids
end

-- The records and payloads of the members, until the payloads reach max_bytes. Nil if one is missing.
local function fetch(members, max_bytes)
  local ids, found, bytes = ids_of(members), {}, 0
  for i, record in ipairs(call_with('HMGET', records, ids)) do
    if bytes >= max_bytes then break end
    local payload = redis.call('HGET', payloads, ids[i])
    if not (record and payload) then return nil end
    found[i], bytes = {ids[i], record, payload}, bytes + #payload
  end
  return found
end

local function damaged()
  return redis.error_reply('TWFORMAT the keys of the queue are damaged: a message has lost a part')
end

-- Writes changes, each {id, old record, new record, new score} with false for no record. An id comes
-- at most once. A script that has begun with a removal may go on writing when the server is out of
-- memory, so removals come first, and a full server can still be drained.
local function save(changes)
  local leaving, joining = {u = {}, c = {}, d = {}}, {u = {}, c = {}, d = {}}
  local kept, gone, soonest = {}, {}, FAR
  for _, change in ipairs(changes) do
    local id, old, new, at = change[1], change[2], change[3], change[4]
    if old then push(leaving[old:sub(1, 1)], old:sub(2, 9) .. id) end
    if new then
      local state = new:sub(1, 1)
      push(joining[state], at, new:sub(2, 9) .. id)
      push(kept, id, new)
      if state ~= 'd' and at < soonest then soonest = at end
    else
      push(gone, id)
    end
  end
  -- Only a hint, which a user without the right to publish does without.
  if soonest < FAR and soonest < earliest() then redis.pcall('PUBLISH', ARGV[2], '') end

  for state, members in pairs(leaving) do call_with('ZREM', sets[state], members) end
  for state, members in pairs(joining) do call_with('ZADD', sets[state], members) end
  call_with('HSET', records, kept)
  if #gone > 0 then
    call_with('HDEL', records, gone)
    call_with('HDEL', payloads, gone)
    if redis.call('EXISTS', records) == 0 then redis.call('DEL', head) end
  end
end

