-- Arguments: the shard's index, then id, payload, when and replaces for each item.
local shard, ids = tonumber(ARGV[3]), {}
for i = 4, #ARGV, 4 do push(ids, ARGV[i]) end
local old = call_with('HMGET', records, ids)

local winners, stored = {}, 0
for i, id in ipairs(ids) do
  if ARGV[4 * i + 3] == '1' or not (old[i] or winners[id]) then
    winners[id], stored = i, stored + 1
  end
end
if stored == 0 then return 0 end

-- The first write, and one that a server out of memory refuses.
local base = redis.call('HINCRBY', head, 'puts', #ids) - #ids
if not format then redis.call('HSET', head, 'format', FORMAT) end

local changes, bodies = {}, {}
for i, id in ipairs(ids) do
  if winners[id] == i then
    local due = due_time(ARGV[4 * i + 2])
    push(changes, {id, old[i], struct.pack(RECORD, 'u', (base + i) * 16 + shard, due, 0, NO_TOKEN), due})
    push(bodies, id, ARGV[4 * i + 1])
  end
end
call_with('HSET', payloads, bodies)
save(changes)
return stored
