-- Precedes every script. KEYS are one shard's. ARGV[1] is the manual clock's time or empty, and
-- ARGV[2] is the queue's channel.
local ARGV, encode, decode, sub = ARGV, struct.pack, struct.unpack, string.sub
local head, records, payloads, absent = KEYS[1], KEYS[2], KEYS[3], KEYS[7]
local sets = {u = KEYS[4], c = KEYS[5], d = KEYS[6]}
local FORMAT, UPGRADING, FAR, NO_TOKEN = '2', '1 to 2', 2 ^ 53 - 1, string.rep('\0', 8)
local NO_ID, NO_ERROR = string.rep('\255', 65), string.rep('\0', 10)
-- A record starts with the fields that change: state, number, due, attempts and token.
-- Then come the payload's size and the checksum, and perhaps more.
local RECORD, CHANGING, RECORD_SIZE = '>c1c8I8I8c8', 33, 41

local format = redis.call('HGET', head, 'format')
if format == '1' or format == UPGRADING then
  if SCRIPT ~= 'Upgrade' then return redis.error_reply('TWUPGRADE the queue has format 1') end
elseif format and format ~= FORMAT then
  return redis.error_reply('TWFORMAT the queue has format ' .. format .. ', and this version knows only 1 and 2')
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

-- A record that is lost or cut short is made up to size. It then fails its checksum, and is set aside.
local function whole(record, member)
  if record and #record >= RECORD_SIZE then return record end
  record = record and #record >= 9 and record or 'u' .. sub(member, 1, 8)
  return record .. string.rep('\0', RECORD_SIZE - #record)
end

local function records_of(members)
  local ids = {}
  for i = 1, #members do ids[i] = sub(members[i], 9) end
  local found = call_with('HMGET', records, ids)
  for i = 1, #ids do found[i] = whole(found[i], members[i]) end
  return ids, found
end

-- The ids, records and payloads of the members, until the payloads reach max_bytes.
local function fetch(members, max_bytes)
  local bytes, ids, found = 0, records_of(members)
  for i = 1, #ids do
    if bytes >= max_bytes then
      ids[i], found[i] = nil, nil
    else
      bytes = bytes + decode('>I4', found[i], CHANGING + 1)
    end
  end
  local bodies = call_with('HMGET', payloads, ids)
  for i = 1, #ids do bodies[i] = bodies[i] or '' end
  return ids, found, bodies
end

-- Redis undoes nothing. So each later command that a right or a key's type could refuse is tried first,
-- in a form that changes nothing. HSET has no such form, and comes first among the real ones.
local function prepare_to_write()
  for _, set in pairs(sets) do redis.call('ZREM', set, '') end
  redis.call('HDEL', payloads, NO_ID)
  redis.call('ZADD', absent, 'XX', 0, '')
  redis.call(SCRIPT == 'Claim' and 'ZREMRANGEBYRANK' or 'ZRANGE', absent, 0, 0)
end

-- Changes are gathered, so that each key takes one command. An id leaves and joins at most once a save.
local leaving, joining = {u = {}, c = {}, d = {}}, {u = {}, c = {}, d = {}}
local kept, soonest, last_at, last_score = {}, FAR

local function leave(state, member)
  local list = leaving[state]
  if list then
    list[#list + 1] = member
  else
    for known in pairs(sets) do leave(known, member) end -- The record is damaged.
  end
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

local function save()
  -- Only a hint, which a user without the right to publish does without.
  if soonest < FAR and soonest < earliest() then redis.pcall('PUBLISH', ARGV[2], '') end
  call_with('HSET', records, kept)
  for state, members in pairs(leaving) do call_with('ZREM', sets[state], members) end
  for state, members in pairs(joining) do call_with('ZADD', sets[state], members) end
  leaving, joining, kept, soonest = {u = {}, c = {}, d = {}}, {u = {}, c = {}, d = {}}, {}, FAR
end

