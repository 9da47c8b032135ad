-- Arguments: the key to scan (records, payloads, or a state), the cursor, the most entries, and max_bytes.
-- Returns the next cursor, and the id and the fault of each message that has one.
-- An entry is compared with the other keys in the step that reads it, so a busy queue raises no false alarm.
local part, cursor, entries_left, bytes_left = ARGV[3], ARGV[4], tonumber(ARGV[5]), tonumber(ARGV[6])
local NAMES = {u = 'unclaimed', c = 'claimed', d = 'dead'}
local faults = {}

local function report(id, fault)
  faults[#faults + 1] = {id, fault}
end

local function check_record(id, record)
  local state = sub(record, 1, 1)
  if #record < RECORD_SIZE or not sets[state] then
    report(id, 'has a record that cannot be read')
  elseif not redis.call('ZSCORE', sets[state], sub(record, 2, 9) .. id) then
    report(id, 'is ' .. NAMES[state] .. ', but is missing from that set')
  end
  if redis.call('HEXISTS', payloads, id) == 0 then report(id, 'has a record, but no payload') end
end

local function check_payload(id)
  if redis.call('HEXISTS', records, id) == 0 then report(id, 'has a payload, but no record') end
end

local function check_member(member)
  local id, where = sub(member, 9), 'is in the ' .. NAMES[part] .. ' set, but '
  local record = redis.call('HGET', records, id)
  if not record then
    report(id, where .. 'has no record')
  elseif sub(record, 1, 9) ~= part .. sub(member, 1, 8) then
    report(id, where .. 'its record has another state or number')
  end
end

local command, key, count, check = 'ZSCAN', sets[part], entries_left, check_member
if part == 'records' then
  command, key, check = 'HSCAN', records, check_record
elseif part == 'payloads' then
  -- A scan reads the values too, and one payload can be large.
  command, key, count, check = 'HSCAN', payloads, 1, check_payload
end

repeat
  local scan = redis.call(command, key, cursor, 'COUNT', count)
  local found = scan[2]
  cursor, entries_left = scan[1], entries_left - count
  for i = 1, #found, 2 do
    check(found[i], found[i + 1])
    bytes_left = bytes_left - #found[i + 1]
  end
until cursor == '0' or entries_left <= 0 or bytes_left <= 0
return {cursor, faults}
