-- Arguments: the shard's index, then id, checksum, when and how for each item, and then their payloads.
-- How is '1' to replace or else '0'. A message with a history or a series goes on: state, at, attempts, and the record's end.
local shard, count, ids = tonumber(ARGV[3]), (#ARGV - 3) / 5, {}
for i = 1, count do ids[i] = ARGV[4 * i] end
prepare_to_write()
local old = call_with('HMGET', records, ids)

local winners, stored = {}, 0
for i = 1, count do
  if sub(ARGV[4 * i + 3], 1, 1) == '1' or not (old[i] or winners[ids[i]]) then
    winners[ids[i]], stored = i, stored + 1
  end
end

-- Written even if all are there already, so that waiting for a replica covers the put that stored them.
local puts = tonumber(redis.call('HGET', head, 'puts')) or 0
redis.call('HSET', head, 'format', FORMAT, 'puts', string.format('%.0f', puts + count))

-- Redis searches a hash from end to end until it has had many fields or a long one.
if not format then
  redis.call('HSET', records, NO_ID, '')
  redis.call('HSET', payloads, NO_ID, '')
end

local bodies, length = {}, 0
for i = 1, count do
  local id, payload = ids[i], ARGV[3 + 4 * count + i]
  if winners[id] == i then
    local due, number = due_time(ARGV[4 * i + 2]), encode('>I8', (puts + i) * 16 + shard)
    if old[i] then leave(sub(old[i], 1, 1), sub(old[i], 2, 9) .. id) end
    local how, state, at, attempts = ARGV[4 * i + 3], 'u', due, 0
    if #how > 1 then state, at, attempts = decode('>c1I8I8', how, 2) end
    local record = encode(RECORD .. 'I4I4', state, number, due, attempts, NO_TOKEN, #payload, ARGV[4 * i + 1])
    join(state, number .. id, at, id, record .. sub(how, 19))
    bodies[length + 1], bodies[length + 2], length = id, payload, length + 2
  end
end
call_with('HSET', payloads, bodies)
save()
if not format then
  redis.call('HDEL', records, NO_ID)
  redis.call('HDEL', payloads, NO_ID)
end
return stored
