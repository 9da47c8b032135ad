-- Arguments: limit, max_bytes, the lease as a delay, token, and the most lapsed claims to move.
-- Returns the end of the lease and the messages as they were.
local limit, max_bytes, lapses, token = ARGV[3], tonumber(ARGV[4]), due_time(ARGV[5]), ARGV[6]
prepare_to_write()

-- The claims that lapsed first go back to their places, and keep their tokens until they are delivered again.
-- The rest wait for later calls, so that each call takes a bounded time.
local lapsed = redis.call('ZRANGEBYSCORE', sets.c, '-inf', now, 'LIMIT', 0, ARGV[7])
local lapsed_ids, lapsed_records = records_of(lapsed)
for i, record in ipairs(lapsed_records) do
  local _, _, due = decode(RECORD, record)
  leave('c', lapsed[i])
  join('u', lapsed[i], math.min(due, now), lapsed_ids[i], 'u' .. sub(record, 2))
end
save()

local members = redis.call('ZRANGEBYSCORE', sets.u, '-inf', now, 'LIMIT', 0, limit)
local ids, found, bodies = fetch(members, max_bytes)
for i = 1, #ids do
  local _, _, due, attempts = decode(RECORD, found[i])
  local number, rest = sub(members[i], 1, 8), sub(found[i], CHANGING + 1)
  join('c', members[i], lapses, ids[i], encode(RECORD, 'c', number, due, attempts + 1, token) .. rest)
end
soonest = FAR -- No hint: a lease ends later than its message was due.
save()
if #ids > 0 then redis.call('ZREMRANGEBYRANK', sets.u, 0, #ids - 1) end
return {lapses, {ids, found, bodies}}
