-- Arguments: the shard's index, then id, payload, when and replaces for each item.
local shard, count, ids = tonumber(ARGV[3]), (#ARGV - 3) / 4, {}
for i = 1, count do ids[i] = ARGV[4 * i] end
local old = call_with('HMGET', records, ids)

local winners, stored = {}, 0
for i = 1, count do
  if ARGV[4 * i + 3] == '1' or not (old[i] or winners[ids[i]]) then
    winners[ids[i]], stored = i, stored + 1
  end
end
if stored == 0 then return 0 end

-- The first write, and one that a server out of memory refuses.
local base = redis.call('HINCRBY', head, 'puts', count) - count
if not format then redis.call('HSET', head, 'format', FORMAT) end

-- Redis searches a hash from end to end until it has had many fields or a long one. No id is this one.
local long_field = not format and string.rep('\255', 65)
if long_field then
  redis.call('HSET', records, long_field, '')
  redis.call('HSET', payloads, long_field, '')
end

local bodies, length = {}, 0
for i = 1, count do
  local id, payload = ids[i], ARGV[4 * i + 1]
  if winners[id] == i then
    local due, number = due_time(ARGV[4 * i + 2]), encode('>I8', (base + i) * 16 + shard)
    if old[i] then leave(sub(old[i], 1, 1), sub(old[i], 2, 9) .. id) end
    join('u', number .. id, due, id, encode(RECORD, 'u', number, due, 0, NO_TOKEN, #payload))
    bodies[length + 1], bodies[length + 2], length = id, payload, length + 2
  end
end
call_with('HSET', payloads, bodies)
save()
if long_field then
  redis.call('HDEL', records, long_field)
  redis.call('HDEL', payloads, long_field)
end
return stored
