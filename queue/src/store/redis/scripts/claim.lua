-- Arguments: limit, max_bytes, the lease as a delay, token, and the most lapsed claims to move.
-- Returns the end of the lease and the messages, or nil if it must be called again.
local limit, max_bytes, lapses, token = ARGV[3], tonumber(ARGV[4]), due_time(ARGV[5]), ARGV[6]

-- Lapsed claims go back to their places, and keep their tokens until they are delivered again.
local lapsed = redis.call('ZRANGEBYSCORE', sets.c, '-inf', now, 'LIMIT', 0, ARGV[7])
local lapsed_ids = ids_of(lapsed)
for i, record in ipairs(call_with('HMGET', records, lapsed_ids)) do
  if not record then return damaged() end
  local _, _, due = decode(RECORD, record)
  leave('c', lapsed[i])
  join('u', lapsed[i], math.min(due, now), lapsed_ids[i], 'u' .. sub(record, 2))
end
save()
if #lapsed == tonumber(ARGV[7]) then return nil end

local members = redis.call('ZRANGEBYSCORE', sets.u, '-inf', now, 'LIMIT', 0, limit)
local ids, found, bodies = fetch(members, max_bytes)
if not ids then return damaged() end
for i = 1, #ids do
  local _, number, due, attempts, _, size = decode(RECORD, found[i])
  found[i] = encode(RECORD, 'c', number, due, attempts + 1, token, size)
  join('c', members[i], lapses, ids[i], found[i])
end
if #ids > 0 then redis.call('ZREMRANGEBYRANK', sets.u, 0, #ids - 1) end
soonest = FAR -- No hint: a lease ends later than its message was due.
save()
return {lapses, {ids, found, bodies}}
