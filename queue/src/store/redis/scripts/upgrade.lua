-- Arguments: how many records to look at, max_bytes, then id and checksum for each message of the last answer.
-- Returns more messages that need a checksum, perhaps none, or nil once the shard has format 2.
if format == FORMAT or not format then return nil end
local OLD_SIZE = RECORD_SIZE - 4
prepare_to_write()
redis.call('HSET', head, 'format', UPGRADING)

for i = 5, #ARGV, 2 do
  local id = ARGV[i]
  local record = redis.call('HGET', records, id)
  if record and #record == OLD_SIZE then
    local state, number, due = decode('>c1c8I8', record)
    -- Format 1 could drop a message from its set while a slot moved. That is put right here.
    local is_listed = false
    for name, set in pairs(sets) do
      if redis.call('ZSCORE', set, number .. id) then state, is_listed = name, true end
    end
    if not is_listed then redis.call('ZADD', sets[state] or sets.u, string.format('%.0f', due), number .. id) end
    redis.call('HSET', records, id, state .. sub(record, 2) .. encode('>I4', ARGV[i + 1]))
  end
end

local scan = redis.call('HSCAN', records, redis.call('HGET', head, 'cursor') or 0, 'COUNT', ARGV[3])
local cursor, fields, members = scan[1], scan[2], {}
for i = 1, #fields, 2 do
  if #fields[i + 1] == OLD_SIZE then members[#members + 1] = NO_TOKEN .. fields[i] end
end
-- The cursor moves only past records that are done.
if #members == 0 and cursor == '0' then
  redis.call('HSET', head, 'format', FORMAT)
  redis.call('HDEL', head, 'cursor')
  return nil
elseif #members == 0 then
  redis.call('HSET', head, 'cursor', cursor)
end
return {fetch(members, tonumber(ARGV[4]))}
