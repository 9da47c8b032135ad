-- Arguments: id, token, series, and the next occurrence's time or nothing, for each claim.
local ids = {}
for i = 1, (#ARGV - 2) / 4 do ids[i] = ARGV[4 * i - 1] end
prepare_to_write()
local found, done, changed = call_with('HMGET', records, ids), {}, 0

for i = 1, #ids do
  local id, record = ids[i], found[i] and whole(found[i], NO_TOKEN)
  if record and not done[id] and sub(record, CHANGING - 7, CHANGING) == ARGV[4 * i] then
    done[id], changed = true, changed + 1
    local state, number, due = sub(record, 1, 1), sub(record, 2, 9), tonumber(ARGV[4 * i + 2])
    local rest = sub(record, CHANGING + 1, RECORD_SIZE) .. NO_ERROR .. ARGV[4 * i + 1]
    if due then
      leave(state, number .. id)
      join('u', number .. id, due, id, encode(RECORD, 'u', number, due, 0, NO_TOKEN) .. rest)
    else
      redis.call('HSET', records, id, sub(record, 1, CHANGING) .. rest)
    end
  end
end
save()
return changed
