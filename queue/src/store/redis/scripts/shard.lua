-- Precedes every script. KEYS are one shard's. ARGV[1] is the manual clock's time or empty, and
-- ARGV[2] is the queue's channel.
local ARGV, encode, decode, sub = ARGV, struct.pack, struct.unpack, string.sub
local head, records, payloads = KEYS[1], KEYS[2], KEYS[3]
local sets = {u = KEYS[4], c = KEYS[5], d = KEYS[6]}
local FORMAT, FAR, NO_TOKEN = '1', 2 ^ 53 - 1, string.rep('\0', 8)
local RECORD = '>c1c8I8I8c8I4' -- state, number, due, attempts, token, and the payload's size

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

local function first_score(set)
  return tonumber(redis.call('ZRANGE', set, 0, 0, 'WITHSCORES')[2]) or FAR
end

-- When the first message is due, or the first claim lapses.
local function earliest()
  return math.min(first_score(sets.u), first_score(sets.c))
end

local function ids_of(members)
  local ids = {}
  for i = 1, #members do ids[i] = sub(members[i], 9) end
  return ids
end

-- The ids, records and payloads of the members, until the payloads reach max_bytes. Nil if one is missing.
local function fetch(members, max_bytes)
  local ids, bytes = ids_of(members), 0
  local found = call_with('HMGET', records, ids)
  for i = 1, #ids do
    if not found[i] then return nil end
    if bytes >= max_bytes then
      ids[i], found[i] = nil, nil
    else
      bytes = bytes + decode('>I4', found[i], 34)
    end
  end
  local bodies = call_with('HMGET', payloads, ids)
  for i = 1, #ids do
    if not bodies[i] then return nil end
  end
  return ids, found, bodies
end

local function damaged()
  return redis.error_reply('TWFORMAT the keys of the queue are damaged: a message has lost a part')
end

-- Changes are gathered, so that each key takes one command. An id leaves and joins at most once a save.
local leaving, joining = {u = {}, c = {}, d = {}}, {u = {}, c = {}, d = {}}
local kept, soonest, last_at, last_score = {}, FAR

local function leave(state, member)
  local list = leaving[state]
  list[#list + 1] = member
end

local function join(state, member, at, id, record)
  -- Printing a number is slow, and a batch often has only one.
  if at ~= last_at then last_at, last_score = at, string.format('%.0f', at) end
  if at < soonest and state ~= 'd' then soonest = at end
  local list = joining[state]
  local listed, written = #list, #kept
  list[listed + 1], list[listed + 2] = last_score, member
  kept[written + 1], kept[written + 2] = id, record
end

-- A script that has begun with a removal may go on writing when the server is out of memory, so removals
-- come first, and a full server can still be drained.
local function save()
  -- Only a hint, which a user without the right to publish does without.
  if soonest < FAR and soonest < earliest() then redis.pcall('PUBLISH', ARGV[2], '') end
  for state, members in pairs(leaving) do call_with('ZREM', sets[state], members) end
  for state, members in pairs(joining) do call_with('ZADD', sets[state], members) end
  call_with('HSET', records, kept)
  leaving, joining, kept, soonest = {u = {}, c = {}, d = {}}, {u = {}, c = {}, d = {}}, {}, FAR
end

