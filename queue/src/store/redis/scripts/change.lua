-- Arguments: the change, its time, its error or nothing, then id and condition for each target.
-- A condition is 'any', 'live', 'dead', or the 8 bytes of a token, with 'p' after them if it must have no series.
local change, at, cause, ids = ARGV[3], due_time(ARGV[4]), ARGV[5], {}
for i = 1, (#ARGV - 5) / 2 do ids[i] = ARGV[4 + 2 * i] end
prepare_to_write()
local found = call_with('HMGET', records, ids)

local function series_of(record)
  return #record > RECORD_SIZE + 10 and sub(record, RECORD_SIZE + 11 + decode('>I2', record, RECORD_SIZE + 9)) or ''
end

-- What follows the fields that change, with the last error brought up to date.
local function rest_of(record)
  if cause == '' then return sub(record, CHANGING + 1) end
  return sub(record, CHANGING + 1, RECORD_SIZE) .. encode('>I8I2', now, #cause) .. cause .. series_of(record)
end

local done, gone, changed = {}, {}, 0
for i = 1, #ids do
  local id, condition = ids[i], ARGV[5 + 2 * i]
  if found[i] and not done[id] then
    local record = whole(found[i], NO_TOKEN)
    local state, number, due, attempts, token = decode(RECORD, record)
    if #condition == 9 and series_of(record) == '' then condition = sub(condition, 1, 8) end
    if condition == token or condition == 'any' or condition == (state == 'd' and 'dead' or 'live') then
      done[id], changed = true, changed + 1
      local member, undelivered = number .. id, math.max(attempts - 1, 0)
      local function move(new_state, score, new_due, new_attempts, new_token)
        local start = encode(RECORD, new_state, number, new_due, new_attempts, new_token or NO_TOKEN)
        join(new_state, member, score, id, start .. rest_of(record))
      end
      leave(state, member)
      if change == 'remove' then
        gone[changed] = id
      elseif change == 'wait' then
        move('u', at, at, state == 'd' and 0 or attempts)
      elseif change == 'lease' then
        move('c', at, due, attempts, token)
      elseif change == 'release' then
        move('u', math.min(due, now), due, undelivered)
      elseif change == 'snooze' then
        move('u', at, at, undelivered)
      else
        move('d', at, due, change == 'set aside' and undelivered or attempts)
      end
    end
  end
end
save()
if #gone > 0 then
  call_with('HDEL', records, gone)
  call_with('HDEL', payloads, gone)
  -- Scripts do not roll back, so tidying up must not fail the call.
  if redis.pcall('EXISTS', records) == 0 then redis.pcall('DEL', head) end
end
return changed
