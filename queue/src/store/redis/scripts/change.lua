-- Arguments: the change and its time, then id and condition for each target.
-- A condition is 'any', 'live', 'dead', or the 8 bytes of a token.
local change, at, ids = ARGV[3], due_time(ARGV[4]), {}
for i = 5, #ARGV, 2 do push(ids, ARGV[i]) end

local function meets(record, condition)
  return condition == record:sub(26) or condition == 'any'
      or condition == (record:sub(1, 1) == 'd' and 'dead' or 'live')
end

local function changed(record)
  if change == 'remove' then return false end
  local state, number, due, attempts, token = struct.unpack(RECORD, record)
  if change == 'wait' then
    return struct.pack(RECORD, 'u', number, at, state == 'd' and 0 or attempts, NO_TOKEN)
  elseif change == 'lease' then
    return struct.pack(RECORD, 'c', number, due, attempts, token)
  end
  return struct.pack(RECORD, 'd', number, due, attempts, NO_TOKEN)
end

local changes, done = {}, {}
for i, record in ipairs(call_with('HMGET', records, ids)) do
  local id = ids[i]
  if record and not done[id] and meets(record, ARGV[4 + 2 * i]) then
    done[id] = true
    push(changes, {id, record, changed(record), at})
  end
end
save(changes)
return #changes
