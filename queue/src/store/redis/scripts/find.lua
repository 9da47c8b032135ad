-- Arguments: whether the payloads are wanted, then ids.
-- Returns the messages that are there, and their scores.
local ids, found, bodies, scores = {}, {}, {}, {}
for i = 4, #ARGV do
  local id, record = ARGV[i], redis.call('HGET', records, ARGV[i])
  if record then
    local count = #ids + 1
    ids[count], found[count], bodies[count], scores[count] = id, whole(record, NO_TOKEN), '', 0
    if ARGV[3] == '1' then
      bodies[count] = redis.call('HGET', payloads, id) or ''
      scores[count] = tonumber(redis.call('ZSCORE', sets[sub(record, 1, 1)] or sets.u, sub(record, 2, 9) .. id)) or 0
    end
  end
end
return {{ids, found, bodies}, scores}
